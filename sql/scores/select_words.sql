-- The best words of each category or cluster, up to a share of its total score.
WITH scores AS (
    SELECT
        owner, word, documents,
        word_score($kind, documents, owner_documents, word_documents, $documents) AS score
    FROM word_counts
)

SELECT owner, word, documents, score::FLOAT AS score
FROM scores
QUALIFY within_share(score, owner, word, $share)
ORDER BY owner, word;
