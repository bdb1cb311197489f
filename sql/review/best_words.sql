-- A category's best words by CP, each with its co-similar words in the category's clusters.
WITH best AS (
    SELECT word, documents, cp, selected
    FROM word_scores
    WHERE category = $category
    ORDER BY cp DESC, word ASC
    LIMIT $top
),

homes AS (
    SELECT cluster_categories.cluster
    FROM cluster_categories
    INNER JOIN lineage ON cluster_categories.category = lineage.category
    WHERE lineage.ancestor = $category
),

pairs AS (
    SELECT word, similar_word, max(similarity) AS similarity
    FROM similar_words
    WHERE cluster IN (SELECT homes.cluster FROM homes) AND word IN (SELECT best.word FROM best)
    GROUP BY word, similar_word
),

alike AS (
    SELECT word, list(similar_word ORDER BY similarity DESC, similar_word ASC) AS words
    FROM pairs
    GROUP BY word
)

SELECT
    best.word, best.documents, best.cp, best.selected,
    coalesce(alike.words[:5], []) AS similar_words
FROM best
LEFT JOIN alike ON best.word = alike.word
ORDER BY best.cp DESC, best.word ASC;
