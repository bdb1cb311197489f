-- A word's co-similar words in each cluster, with the names of the cluster's first categories.
WITH found AS (SELECT cluster, similar_word, similarity FROM similar_words WHERE word = $word),

named AS (
    SELECT
        cluster_categories.cluster,
        list(coalesce(categories.name, cluster_categories.category) ORDER BY categories.id) AS names
    FROM cluster_categories
    LEFT JOIN categories ON cluster_categories.category = categories.id
    GROUP BY cluster_categories.cluster
)

SELECT
    found.cluster, named.names[:3] AS categories, found.similar_word AS word,
    round(found.similarity::DOUBLE, 3) AS similarity
FROM found
INNER JOIN named ON found.cluster = named.cluster
QUALIFY
    row_number() OVER (
        PARTITION BY found.cluster ORDER BY found.similarity DESC, found.similar_word ASC
    ) <= $top
ORDER BY found.cluster ASC, found.similarity DESC, found.similar_word ASC;
