-- The standings of the wanted documents, each with its fields, and whether a person who labels it
-- now does so because it is hard.
SELECT
    stored.id, stored.digest, stored.labels, stored.lost, stored.author, stored.turn, stored.gold,
    stored.picked, stored.asked, stored.copied, stored.supplier, stored.queue,
    stored.fields::VARCHAR AS fields,
    is_put_forward(stored.id, stored.queue, guesses.priority) AS put_forward
FROM all_documents AS stored
LEFT JOIN guesses ON stored.key = guesses.key
WHERE stored.id IN (SELECT wanted.id FROM wanted);
