-- The labels of the documents that were stored after a key, as the model's category numbers.
SELECT filed.key, numbering.number
FROM (SELECT key, unnest(labels) AS category FROM documents WHERE key > $key) AS filed
INNER JOIN numbering ON filed.category = numbering.id;
