-- All that rules may read of the stored documents with the given keys.
SELECT key, id, text, metadata, fields FROM documents WHERE key IN (SELECT wanted.key FROM wanted);
