-- The documents with a statement whose category was missing and has returned, or that was restored
-- in this run and names a category that the taxonomy lacks.
SELECT document FROM (SELECT document, unnest(lost) AS label FROM statements WHERE len(lost) > 0)
WHERE
    label.complete AND len(label.options) = 0
    AND label.category IN (SELECT categories.id FROM categories)
UNION
SELECT document FROM (SELECT document, unnest(labels) AS id FROM statements WHERE run = $run)
WHERE id NOT IN (SELECT categories.id FROM categories);
