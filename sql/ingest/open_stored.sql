-- Every stored document with its kind. One that lost its label in a revision still belongs to the
-- labelled export that it came from.
CREATE OR REPLACE TEMPORARY VIEW stored AS
SELECT
    id, text, labels, fields::VARCHAR AS fields, metadata::VARCHAR AS metadata, key,
    CASE
        WHEN len(labels) > 0 OR id IN (SELECT unfiled.document FROM unfiled) THEN 'labelled'
        ELSE 'unlabelled'
    END AS kind
FROM documents
UNION ALL
SELECT
    id, text, labels, fields::VARCHAR AS fields, metadata::VARCHAR AS metadata, NULL AS key,
    'gold' AS kind
FROM gold;
