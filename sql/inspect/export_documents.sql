-- The documents of one part of an export: documents, unfiled, unlabelled or gold.
SELECT id, text, labels, metadata, fields FROM documents
WHERE $part = CASE
    WHEN len(labels) > 0 THEN 'documents'
    WHEN id IN (SELECT unfiled.document FROM unfiled) THEN 'unfiled'
    ELSE 'unlabelled'
END
UNION ALL
SELECT id, text, labels, metadata, fields FROM gold
WHERE $part = if(len(labels) > 0, 'gold', 'unfiled')
ORDER BY id;
