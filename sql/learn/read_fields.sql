-- The fields of the documents that were stored after a key.
SELECT key, fields FROM documents WHERE key > $key AND fields IS NOT NULL;
