-- The id of the document that has a key.
SELECT id FROM documents WHERE key = $key;
