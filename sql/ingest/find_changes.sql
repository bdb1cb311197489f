-- What the incoming rows, and the ids to delete, change. A row that brings the stored text and no
-- other fields keeps the stored fields.
CREATE OR REPLACE TEMPORARY TABLE changes AS
SELECT * FROM (
    SELECT
        coalesce(incoming.id, documents.id) AS id, documents.key,
        CASE WHEN incoming.text = documents.text THEN documents.metadata END AS kept_metadata,
        CASE
            WHEN documents.id IS NULL THEN 'added'
            WHEN incoming.id IS NULL
                THEN
                    CASE
                        WHEN $sync OR documents.id IN (SELECT doomed.id FROM doomed) THEN 'deleted'
                    END
            WHEN incoming.text != documents.text THEN 'replaced'
            WHEN incoming.labels != documents.labels THEN 'relabelled'
            WHEN incoming.metadata != coalesce(documents.metadata::VARCHAR, '') THEN 'annotated'
        END AS change
    FROM incoming
    FULL JOIN documents ON incoming.id = documents.id
)
WHERE change IS NOT NULL;
