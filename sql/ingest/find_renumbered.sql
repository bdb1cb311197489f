-- The stored documents of one kind that are absent, and whose texts come under new ids just as
-- often as they were stored. With them, how many of that kind are stored, and an example.
WITH added AS (
    SELECT digest, count(*) AS copies, min(id) AS id
    FROM incoming
    WHERE id IN (SELECT changes.id FROM changes WHERE changes.change = 'added')
    GROUP BY digest
),

absent AS (
    SELECT digest, count(*) AS copies, min(id) AS id
    FROM stored
    WHERE
        kind = $kind
        AND digest IN (SELECT added.digest FROM added)
        AND id NOT IN (SELECT incoming.id FROM incoming)
    GROUP BY digest
)

SELECT
    coalesce(sum(absent.copies), 0) AS renumbered,
    (SELECT count(*) FROM stored WHERE stored.kind = $kind) AS documents,
    min(absent.id) AS old_id, arg_min(added.id, absent.id) AS new_id
FROM absent
INNER JOIN added ON absent.digest = added.digest AND absent.copies = added.copies;
