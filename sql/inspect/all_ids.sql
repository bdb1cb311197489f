-- The id of every stored document, gold or not.
SELECT id FROM documents
UNION ALL
SELECT id FROM gold;
