-- Bring the number of documents that have each word up to date.
UPDATE words SET documents = words.documents + change.documents
FROM (
    SELECT term, sum(sign) AS documents
    FROM (
        SELECT 1 AS sign, unnest(arrived.terms) AS term FROM arrived
        UNION ALL
        SELECT -1 AS sign, unnest(document_words.terms) AS term
        FROM document_words
        INNER JOIN departed ON document_words.key = departed.key
    )
    GROUP BY term
) AS change
WHERE words.term = change.term;
