-- The given categories with their names, and the name of each one's first parent.
SELECT
    categories.id, coalesce(categories.name, categories.id) AS name,
    arg_min(coalesce(above.name, above.id), above.id) AS parent
FROM categories
LEFT JOIN edges ON categories.id = edges.child
LEFT JOIN categories AS above ON edges.parent = above.id
WHERE categories.id IN (SELECT unnest($ids::VARCHAR[]))
GROUP BY categories.id, categories.name
ORDER BY categories.id;
