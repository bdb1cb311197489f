-- Add the documents that arrived to the counts, and take away those that departed.
MERGE INTO word_counts
USING (
    WITH changed AS (
        SELECT 1 AS sign, arrived.categories, arrived.terms FROM arrived
        UNION ALL
        SELECT -1 AS sign, document_words.categories, document_words.terms
        FROM document_words
        INNER JOIN departed ON document_words.key = departed.key
    )

    SELECT number, term, sum(sign)::INTEGER AS documents
    FROM (
        SELECT number, sign, unnest(terms) AS term
        FROM (SELECT terms, sign, unnest(categories) AS number FROM changed)
    )
    GROUP BY number, term
    ORDER BY number, term
) AS change
    ON word_counts.number = change.number AND word_counts.term = change.term
WHEN MATCHED AND word_counts.documents + change.documents = 0 THEN DELETE
WHEN MATCHED THEN UPDATE SET documents = word_counts.documents + change.documents
WHEN NOT MATCHED THEN INSERT VALUES (change.number, change.term, change.documents);
