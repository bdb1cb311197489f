-- Bring the number of distinct documents in or below each category up to date.
UPDATE learnt_categories SET documents_below = learnt_categories.documents_below + change.documents
FROM (
    SELECT ancestor, sum(sign) AS documents
    FROM (
        SELECT DISTINCT ancestry.ancestor, filed.key, filed.sign
        FROM (
            SELECT changed.key, changed.sign, unnest(document_words.categories) AS number
            FROM document_words
            INNER JOIN changed ON document_words.key = changed.key
        ) AS filed
        INNER JOIN ancestry ON filed.number = ancestry.number
    )
    GROUP BY ancestor
) AS change
WHERE learnt_categories.number = change.ancestor;
