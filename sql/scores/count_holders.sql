-- Bring the number of documents that have each word up to date.
UPDATE words SET documents = words.documents + change.documents
FROM (
    SELECT term, sum(sign) AS documents
    FROM (
        SELECT changed.sign, unnest(document_words.terms) AS term
        FROM document_words
        INNER JOIN changed ON document_words.key = changed.key
    )
    GROUP BY term
) AS change
WHERE words.term = change.term;
