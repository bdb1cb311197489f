-- Give each category its level and its path of names, by way of each first parent.
WITH RECURSIVE above AS (SELECT child, min(parent) AS parent FROM edges GROUP BY child),

named AS (
    SELECT categories.id, coalesce(categories.name, categories.id) AS name, above.parent
    FROM categories
    LEFT JOIN above ON categories.id = above.child
),

paths (id, path) AS (
    SELECT id, [name] AS path FROM named WHERE parent IS NULL
    UNION ALL
    SELECT named.id, list_append(paths.path, named.name) AS path
    FROM paths
    INNER JOIN named ON paths.id = named.parent
)

UPDATE categories SET level = len(paths.path), path = paths.path
FROM paths
WHERE categories.id = paths.id;
