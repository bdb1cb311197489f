-- The documents with a statement that names one of the given categories, or that has lost one.
SELECT document FROM (
    SELECT document, unnest(labels || coalesce(old_labels, [])) AS id FROM statements
)
WHERE id IN (SELECT wanted.id FROM wanted)
UNION
SELECT document FROM statements WHERE len(lost) > 0;
