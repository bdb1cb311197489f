-- Those of the wanted ids that are categories.
SELECT id FROM categories WHERE id IN (SELECT wanted.id FROM wanted);
