-- How many documents differ from what was learnt, and how many categories there are now.
SELECT
    (
        SELECT count(DISTINCT id) FROM (
            SELECT id FROM documents WHERE key > $key
            UNION ALL
            SELECT id FROM superseded
        )
    ) AS documents,
    (SELECT count(*) FROM categories) AS categories;
