-- The labels of some versions, as the model's category numbers.
SELECT filed.key, numbering.number
FROM (
    SELECT key, unnest(labels) AS category FROM versions
    WHERE key IN (SELECT wanted.key FROM wanted)
) AS filed
INNER JOIN numbering ON filed.category = numbering.id;
