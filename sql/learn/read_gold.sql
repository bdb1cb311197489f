-- The gold sample, or a repeatable part of a large one.
SELECT id, text, labels, fields, draw(id) AS draw
FROM gold
WHERE len(labels) > 0
ORDER BY draw
LIMIT $most;
