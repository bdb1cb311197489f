-- The names of the given categories.
SELECT id, coalesce(name, id) AS name
FROM categories
WHERE id IN (SELECT unnest($ids::VARCHAR[]));
