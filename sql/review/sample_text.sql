-- The opening of any one document, to warm a server with.
SELECT left(text, 200) AS text FROM documents ORDER BY key LIMIT 1;
