-- Add a batch of rows to those being ingested.
INSERT INTO incoming
SELECT
    id, text, list_sort(list_distinct(labels)) AS labels, fields, metadata, source, line, hashed,
    text_digest(text) AS digest, author, origin
FROM batch;
