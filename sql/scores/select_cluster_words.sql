-- Each cluster's own vocabulary (W_S): the words that best tell its categories from each other.
WITH counts AS (
    SELECT
        members.cluster, members.place, members.documents AS category_documents,
        members.cluster_documents, own.term, sum(own.documents)::INTEGER AS documents
    FROM (
        SELECT number, term, documents FROM word_counts
        UNION ALL
        SELECT number, term, documents FROM adjustments
    ) AS own
    INNER JOIN members ON own.number = members.number
    WHERE abs(own.documents) >= members.fewest
    GROUP BY members.cluster, members.place, members.documents, members.cluster_documents, own.term
    HAVING sum(own.documents) > 0
),

totals AS (
    SELECT cluster, term, sum(documents)::INTEGER AS documents FROM counts GROUP BY cluster, term
),

scores AS (
    SELECT
        counts.cluster, counts.place, counts.term,
        word_score(
            $kind, counts.documents, counts.category_documents, totals.documents,
            counts.cluster_documents
        ) AS score
    FROM counts
    INNER JOIN totals ON counts.cluster = totals.cluster AND counts.term = totals.term
),

selected AS (
    SELECT cluster, term, score FROM scores QUALIFY within_share(score, place, term, $share)
)

SELECT cluster, term, max(score)::FLOAT AS score
FROM selected
GROUP BY cluster, term
ORDER BY cluster, term;
