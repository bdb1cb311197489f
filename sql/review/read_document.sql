-- One document, gold or not. Asking for a single id is several times faster than for a list.
SELECT
    id, text, sha256(text) AS digest, labels, FALSE AS gold,
    (SELECT count(*) > 0 FROM unfiled WHERE unfiled.document = $id) AS unfiled, fields, metadata
FROM documents
WHERE id = $id
UNION ALL
SELECT id, text, sha256(text) AS digest, labels, TRUE AS gold, FALSE AS unfiled, fields, metadata
FROM gold
WHERE id = $id;
