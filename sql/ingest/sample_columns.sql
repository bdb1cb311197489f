-- A repeatable sample of the incoming rows' first labels, with their fields and metadata. Each text
-- counts once, since copies would make every column look telling.
SELECT labels[1] AS label, fields, metadata FROM incoming
WHERE len(labels) > 0 AND (fields IS NOT NULL OR metadata IS NOT NULL)
QUALIFY row_number() OVER (PARTITION BY hash(text) ORDER BY id) = 1
ORDER BY hash(id)
LIMIT $most;
