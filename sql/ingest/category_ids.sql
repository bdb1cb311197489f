-- The id of every category.
SELECT id FROM categories;
