-- The words that tell each cluster from the rest of the store (W_C).
WITH counts AS (
    SELECT
        members.cluster, members.cluster_documents, own.term,
        sum(own.documents)::INTEGER AS documents
    FROM (
        SELECT number, term, documents FROM word_counts
        UNION ALL
        SELECT number, term, documents FROM adjustments
    ) AS own
    INNER JOIN members ON own.number = members.number
    GROUP BY members.cluster, members.cluster_documents, own.term
    HAVING sum(own.documents) > 0
),

scores AS (
    SELECT
        counts.cluster, counts.term,
        -- A sum over categories counts a document once for each of its labels.
        least(counts.documents, support.documents, counts.cluster_documents) AS together,
        word_score(
            $kind, together, counts.cluster_documents, support.documents, $documents
        ) AS score
    FROM counts
    INNER JOIN support ON counts.term = support.term
)

SELECT cluster, term, together, score::FLOAT AS score
FROM scores
QUALIFY within_share(score, cluster, term, $share)
ORDER BY cluster, term;
