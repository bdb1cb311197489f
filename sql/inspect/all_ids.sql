-- The id of every stored document.
SELECT id FROM documents;
