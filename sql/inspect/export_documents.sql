-- The documents of one part of an export: documents, unfiled, unlabelled or gold. The given ids
-- have the given labels in place of the stored ones.
WITH decided AS (SELECT unnest($ids::VARCHAR[]) AS id, unnest($labels::VARCHAR[][]) AS labels),

everything AS (
    SELECT id, text, labels, metadata, fields, FALSE AS is_gold FROM documents
    UNION ALL
    SELECT id, text, labels, metadata, fields, TRUE AS is_gold FROM gold
),

amended AS (
    SELECT everything.* REPLACE (coalesce(decided.labels, everything.labels) AS labels)
    FROM everything
    LEFT JOIN decided ON everything.id = decided.id
)

SELECT id, text, labels, metadata, fields FROM amended
WHERE
    CASE
        WHEN len(labels) > 0 THEN if(is_gold, 'gold', 'documents')
        WHEN is_gold OR id IN (SELECT unfiled.document FROM unfiled) THEN 'unfiled'
        ELSE 'unlabelled'
    END = $part
ORDER BY id;
