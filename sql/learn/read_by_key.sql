-- The stored documents with the given keys, whole.
SELECT key, id, text, labels, fields, metadata
FROM documents
WHERE key IN (SELECT wanted.key FROM wanted);
