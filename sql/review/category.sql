-- A category with its path from the top (by each first parent), its size and some documents.
WITH RECURSIVE steps AS (
    SELECT $id::VARCHAR AS id, 0 AS height
    UNION ALL
    SELECT min(edges.parent) AS id, steps.height + 1 AS height
    FROM steps
    INNER JOIN edges ON steps.id = edges.child
    GROUP BY steps.height
),

trail AS (
    SELECT
        list(
            struct_pack(id := steps.id, name := coalesce(categories.name, steps.id))
            ORDER BY steps.height DESC
        ) AS path
    FROM steps
    INNER JOIN categories ON steps.id = categories.id
),

filed AS (
    SELECT count(*) AS documents, min_by(left(text, 300), hash(id), 5) AS examples
    FROM documents
    WHERE key IN (
        SELECT documents_below.key FROM documents_below WHERE documents_below.category = $id
    )
)

SELECT
    categories.id, coalesce(categories.name, categories.id) AS name, categories.synonyms,
    categories.description, trail.path, filed.documents, coalesce(filed.examples, []) AS examples
FROM categories
CROSS JOIN trail
CROSS JOIN filed
WHERE categories.id = $id;
