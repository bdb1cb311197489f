-- The standings of the admitted rows. One that was stored already only joins the draw.
SELECT
    id AS document, digest, []::VARCHAR[] AS labels, [] AS lost, FALSE AS gold, FALSE AS picked,
    FALSE AS asked, FALSE AS copied, queue
FROM admitted
WHERE is_new
UNION ALL BY NAME
SELECT standings.* REPLACE (admitted.queue AS queue)
FROM admitted
INNER JOIN standings ON admitted.id = standings.document;
