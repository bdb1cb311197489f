-- Note the categories under the model's numbers.
INSERT INTO learnt_categories (number, id, name, is_leaf)
SELECT
    numbering.number, categories.id, categories.name,
    categories.id NOT IN (SELECT edges.parent FROM edges) AS is_leaf
FROM categories
INNER JOIN numbering ON categories.id = numbering.id;
