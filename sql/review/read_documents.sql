-- The documents with the given ids, gold or not.
SELECT
    id, text, sha256(text) AS digest, labels, gold,
    id IN (SELECT unfiled.document FROM unfiled) AS unfiled, fields, metadata
FROM (
    SELECT id, text, labels, fields, metadata, FALSE AS gold FROM documents
    UNION ALL
    SELECT id, text, labels, fields, metadata, TRUE AS gold FROM gold
)
WHERE id IN (SELECT unnest($ids::VARCHAR[]))
ORDER BY id;
