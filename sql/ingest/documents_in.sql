-- The documents that have one of the given labels, in the order in which they were stored.
SELECT id, text, labels
FROM documents
WHERE list_has_any(labels, $categories::VARCHAR[])
ORDER BY key;
