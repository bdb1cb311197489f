-- The standings of the admitted rows.
SELECT
    admitted.id AS document, admitted.digest, []::VARCHAR[] AS labels, [] AS lost, FALSE AS gold,
    FALSE AS picked, FALSE AS asked, FALSE AS copied, standings.supplier, admitted.queue
FROM admitted
LEFT JOIN standings ON admitted.id = standings.document;
