-- The documents stored after a key whose labels are no person's word on a fair sample, and those
-- that fit no category.
SELECT
    documents.key, standings.author = 'machine' AS machine, standings.copied, standings.picked,
    len(standings.labels) = 0 AND len(standings.lost) = 0 AS rejected
FROM standings
INNER JOIN documents ON standings.document = documents.id
WHERE
    documents.key > $key  -- noqa: RF02
    AND standings.author IS NOT NULL
    AND (
        standings.author = 'machine' OR standings.copied OR standings.picked
        OR len(standings.labels) = 0
    );
