-- What the store holds, and how many documents differ from what was learnt.
WITH changed AS (
    SELECT id, labels FROM documents WHERE key > $key AND $key > 0
    UNION ALL
    SELECT id, labels FROM superseded
)

SELECT
    count(*) FILTER (len(labels) > 0) AS labelled, count(*) FILTER (len(labels) = 0) AS unlabelled,
    count(fields) AS with_fields, (SELECT count(*) FROM categories) AS categories,
    (
        SELECT count(DISTINCT changed.id) FROM changed WHERE len(changed.labels) > 0
    ) AS labelled_changes,
    (SELECT count(DISTINCT changed.id) FROM changed) AS changes
FROM documents;
