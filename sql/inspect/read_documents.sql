-- The stored documents with the given keys.
SELECT key, id, text FROM documents WHERE key IN (SELECT wanted.key FROM wanted);
