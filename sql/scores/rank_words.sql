-- The words that may get a co-similarity vector: those that any category selects, the best first.
-- A document counts once for each of its labels, in the totals and in $documents alike.
WITH counts AS (
    SELECT number, term, sum(documents)::INTEGER AS documents
    FROM (
        SELECT number, term, documents FROM word_counts
        UNION ALL
        SELECT number, term, documents FROM adjustments
    )
    GROUP BY number, term
    HAVING sum(documents) > 0
),

totals AS (SELECT term, sum(documents)::INTEGER AS documents FROM counts GROUP BY term),

scores AS (
    SELECT
        counts.number, counts.term, counts.documents,
        word_score($kind, counts.documents, owners.documents, totals.documents, $documents) AS score
    FROM counts
    INNER JOIN owners ON counts.number = owners.number
    INNER JOIN totals ON counts.term = totals.term
    WHERE counts.documents >= owners.fewest
),

selected AS (
    SELECT term, documents, score FROM scores QUALIFY within_share(score, number, term, $share)
)

SELECT term
FROM selected
GROUP BY term
ORDER BY sum(documents::HUGEINT * points(score)) DESC, term ASC;
