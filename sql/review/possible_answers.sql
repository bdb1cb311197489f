-- The categories that can be answers, with their sizes.
WITH filed AS (SELECT unnest(labels) AS category, len(labels) > 1 AS shared FROM documents)

SELECT
    categories.id, count(filed.category) AS documents,
    coalesce(bool_or(filed.shared), false) AS multi_label
FROM categories
LEFT JOIN filed ON categories.id = filed.category
WHERE categories.id IN (SELECT possible_answers.category FROM possible_answers)
GROUP BY categories.id;
