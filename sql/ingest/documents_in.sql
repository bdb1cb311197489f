-- The documents that have one of the given labels.
SELECT id, text, labels
FROM documents
WHERE list_has_any(labels, $categories::VARCHAR[])
ORDER BY id;
