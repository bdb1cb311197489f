-- How much the store holds, and how much of it waits for a retrain.
WITH used AS (SELECT DISTINCT category FROM labels)

SELECT
    (SELECT count(*) FROM documents) AS documents,
    (SELECT count(*) FROM standings WHERE author IS NULL) AS unlabelled,
    (SELECT count(*) FROM gold) AS gold,
    (SELECT count(*) FROM categories) AS categories,
    (
        SELECT count(*) FROM categories
        WHERE id NOT IN (
            SELECT edges.parent FROM edges
            UNION ALL
            SELECT used.category FROM used
        )
    ) AS empty_categories,
    (SELECT count(*) FROM retired) AS retired_categories,
    (SELECT count(*) FROM rules) AS rules,
    (SELECT count(DISTINCT document) FROM unfiled) AS unfiled,
    (SELECT count(*) FROM documents WHERE key > $learnt_key AND len(labels) > 0) AS to_learn,
    (SELECT count(*) FROM superseded WHERE len(labels) > 0) AS to_forget,
    (SELECT count(*) FROM clusters) AS clusters,
    (SELECT count(*) FROM clusters WHERE waiting > 0) AS waiting_clusters;
