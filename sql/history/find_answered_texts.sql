-- The texts that some document waits with, though a person has been asked about another copy.
WITH answered AS (
    SELECT DISTINCT digest, fields::VARCHAR AS fields FROM all_documents WHERE asked AND NOT gold
)

SELECT DISTINCT waiting.digest
FROM all_documents AS waiting
INNER JOIN answered
    ON
        waiting.digest = answered.digest
        AND waiting.fields::VARCHAR IS NOT DISTINCT FROM answered.fields
WHERE coalesce(waiting.author, 'machine') = 'machine' AND waiting.queue IS DISTINCT FROM 'drawn';
