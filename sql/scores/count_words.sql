-- Add the documents that came (sign 1) to the counts, and take away those that went (sign -1).
MERGE INTO word_counts
USING (
    SELECT number, term, sum(sign)::INTEGER AS documents
    FROM (
        SELECT number, sign, unnest(terms) AS term
        FROM (
            SELECT document_words.terms, changed.sign, unnest(document_words.categories) AS number
            FROM document_words
            INNER JOIN changed ON document_words.key = changed.key
        )
    )
    GROUP BY number, term
    ORDER BY number, term
) AS change
    ON word_counts.number = change.number AND word_counts.term = change.term
WHEN MATCHED AND word_counts.documents + change.documents = 0 THEN DELETE
WHEN MATCHED THEN UPDATE SET documents = word_counts.documents + change.documents
WHEN NOT MATCHED THEN INSERT VALUES (change.number, change.term, change.documents);
