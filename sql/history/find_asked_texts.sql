-- The texts on which a person has been asked, and that some document has without the latest reply.
WITH asked AS (
    SELECT digest, fields::VARCHAR AS fields, max(turn) AS turn
    FROM all_documents
    WHERE asked AND NOT gold
    GROUP BY ALL
)

SELECT DISTINCT waiting.digest
FROM all_documents AS waiting
INNER JOIN asked
    ON waiting.digest = asked.digest AND waiting.fields::VARCHAR IS NOT DISTINCT FROM asked.fields
WHERE
    waiting.queue IS DISTINCT FROM 'drawn' AND (
        coalesce(waiting.author, 'machine') = 'machine'
        OR (waiting.copied AND waiting.turn < asked.turn)
    );
