-- A repeatable sample of the rows that a later file overrides, and how many there are.
SELECT id, old_text, text, same_labels, count(*) OVER () AS total
FROM overridden
ORDER BY hash(id)
LIMIT $most;
