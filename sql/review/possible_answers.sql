-- The leaves, and inner categories with documents of their own, with their sizes.
WITH filed AS (SELECT unnest(labels) AS category, len(labels) > 1 AS shared FROM documents)

SELECT
    categories.id, count(filed.category) AS documents,
    coalesce(bool_or(filed.shared), false) AS multi_label
FROM categories
LEFT JOIN filed ON categories.id = filed.category
WHERE filed.category IS NOT null OR categories.id NOT IN (SELECT edges.parent FROM edges)
GROUP BY categories.id;
