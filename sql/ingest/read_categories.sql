-- Every category with its parents.
SELECT categories.id, categories.name, coalesce(above.parents, []) AS parents, categories.synonyms,
    categories.description
FROM categories
LEFT JOIN (SELECT child, list(parent) AS parents FROM edges GROUP BY child) AS above
    ON categories.id = above.child
ORDER BY categories.id;
