-- A repeatable sample of the documents that the model has yet to learn.
SELECT text, labels FROM documents
WHERE key > $key AND len(labels) > 0
ORDER BY md5_number_lower(id)
LIMIT $most;
