-- The gold sample, or a repeatable part of a large one. A document with no labels fits no category.
-- One that a revision left with none waits for a person, and does not measure.
SELECT gold.id, gold.text, gold.labels, gold.fields, gold.metadata, draw(gold.id) AS draw
FROM gold
INNER JOIN standings ON gold.id = standings.document
WHERE standings.author IS NOT NULL AND (len(gold.labels) > 0 OR len(standings.lost) = 0)
ORDER BY draw
LIMIT $most;
