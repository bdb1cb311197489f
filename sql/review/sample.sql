-- One category and one document, to warm a server with and to show in its examples.
SELECT
    coalesce(min(id), '') AS category, coalesce(arg_min(coalesce(name, id), id), '') AS name,
    coalesce((SELECT min(documents.id) FROM documents), 'ID') AS document
FROM categories
WHERE id NOT IN (SELECT edges.parent FROM edges);
