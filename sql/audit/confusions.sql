-- The pairs of categories that are most often taken for each other.
SELECT category, name, mistaken_for, mistaken_for_name, documents
FROM confused_categories
ORDER BY documents DESC, category ASC, mistaken_for ASC
LIMIT $top;
