-- The incoming rows that may change a standing: all but those that repeat the one that holds. A row
-- is `simple` if nothing was ever said of its document, and so its own statement will hold.
CREATE OR REPLACE TEMPORARY TABLE news AS
SELECT
    incoming.id, incoming.digest, incoming.labels, incoming.author, incoming.history,
    coalesce(incoming.digest = standings.digest, FALSE) AS same_text,
    CASE
        WHEN same_text THEN standings.supplier
        WHEN $sync OR $kind = 'gold' THEN $kind
        WHEN incoming.author = 'machine' THEN 'machine'
        -- The source does not know of an answer that someone has corrected.
        WHEN coalesce(incoming.origin, '') != 'classify' THEN $kind
    END AS supplier,
    if(same_text, standings.queue, NULL) AS queue,
    coalesce(incoming.origin = 'classify' OR (same_text AND standings.queue = 'unanswered'), FALSE)
        AS picked,
    coalesce(incoming.origin = 'audit', FALSE) AS asked,
    if(incoming.author = 'machine' AND incoming.origin = 'classify', 'answer', NULL) AS kind,
    coalesce(incoming.author = 'source', FALSE) AS by_person,
    by_person AND same_text AND standings.author IS NULL AS first_label,
    incoming.history IS NULL
    AND incoming.id NOT IN (SELECT statements.document FROM statements) AS simple
FROM incoming
LEFT JOIN standings ON incoming.id = standings.document
WHERE
    incoming.id NOT IN (SELECT left_as_gold.id FROM left_as_gold)
    AND (
        NOT same_text
        OR (incoming.history IS NOT NULL AND standings.author IS NULL)
        OR (
            incoming.author IS NOT NULL AND (
                incoming.author IS DISTINCT FROM standings.author
                OR incoming.labels != standings.labels OR len(standings.lost) > 0
                OR standings.copied OR standings.asked OR standings.gold != ($kind = 'gold')
            )
        )
    );
