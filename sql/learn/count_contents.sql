-- What the store holds, and how many documents differ from what was learnt.
-- A document that fits no category is neither labelled nor unlabelled.
WITH changed AS (
    SELECT id, labels FROM documents WHERE key > $key AND $key > 0
    UNION ALL
    SELECT id, labels FROM superseded
)

SELECT
    count(*) FILTER (len(labels) > 0) AS labelled,
    count(*) FILTER (len(labels) = 0) - (
        SELECT count(*) FROM standings
        WHERE
            standings.author IS NOT NULL AND NOT standings.gold
            AND len(standings.labels) = 0 AND len(standings.lost) = 0
    ) AS unlabelled,
    count(fields) AS with_fields, (SELECT count(*) FROM categories) AS categories,
    (
        SELECT count(DISTINCT changed.id) FROM changed WHERE len(changed.labels) > 0
    ) AS labelled_changes,
    (SELECT count(DISTINCT changed.id) FROM changed) AS changes
FROM documents;
