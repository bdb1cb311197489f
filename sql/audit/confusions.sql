-- The pairs of categories that are most often taken for each other.
SELECT
    confused.category, filed.name, confused.mistaken_for, taken.name AS mistaken_for_name,
    confused.documents
FROM confused_categories AS confused
LEFT JOIN categories AS filed ON confused.category = filed.id
LEFT JOIN categories AS taken ON confused.mistaken_for = taken.id
ORDER BY confused.documents DESC, confused.category ASC, confused.mistaken_for ASC
LIMIT $top;
