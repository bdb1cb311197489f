-- The categories that most need examples.
SELECT category, name, documents, round(accuracy, 2) AS accuracy
FROM thin_categories
ORDER BY documents, category
LIMIT $top;
