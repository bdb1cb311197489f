-- Add a batch of rows to those being ingested.
INSERT INTO incoming
SELECT
    id, text, list_sort(list_distinct(labels)) AS labels, fields, metadata, source, line, hashed,
    if(origin = 'absent', NULL, text_digest(text)) AS digest, author, origin, history
FROM batch;
