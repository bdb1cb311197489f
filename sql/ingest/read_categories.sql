-- Every category with its parents.
WITH above AS (
    SELECT child, list(parent) AS parents FROM edges GROUP BY child
)

SELECT
    categories.id, categories.name, coalesce(above.parents, []) AS parents, categories.synonyms,
    categories.description
FROM categories
LEFT JOIN above
    ON categories.id = above.child
ORDER BY categories.id;
