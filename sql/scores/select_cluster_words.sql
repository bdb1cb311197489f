-- Each cluster's own vocabulary (W_S): the words that best tell its categories from each other.
WITH totals AS (
    SELECT cluster, word, sum(documents)::INTEGER AS documents
    FROM word_counts
    GROUP BY cluster, word
),

scores AS (
    SELECT
        counts.cluster, counts.owner, counts.word,
        word_score(
            $kind, counts.documents, counts.owner_documents, totals.documents, counts.all_documents
        ) AS score
    FROM word_counts AS counts
    INNER JOIN totals ON counts.cluster = totals.cluster AND counts.word = totals.word
),

selected AS (
    SELECT cluster, word, score FROM scores QUALIFY within_share(score, owner, word, $share)
)

SELECT cluster, word, max(score)::FLOAT AS score
FROM selected
GROUP BY cluster, word
ORDER BY cluster, word;
