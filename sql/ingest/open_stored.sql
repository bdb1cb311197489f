-- Every stored document with its standing, and its kind for the checks on an ingest.
CREATE OR REPLACE TEMPORARY VIEW stored AS
SELECT
    * REPLACE (fields::VARCHAR AS fields, metadata::VARCHAR AS metadata),
    CASE
        WHEN gold THEN 'gold'
        WHEN author IS NULL THEN 'unlabelled'
        WHEN author = 'machine' THEN 'machine'
        ELSE 'labelled'
    END AS kind
FROM all_documents;
