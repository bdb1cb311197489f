-- What the incoming rows of one kind, and the ids to delete, change. A row that brings the stored
-- text keeps the stored labels, fields and metadata where its file has none to give.
CREATE OR REPLACE TEMPORARY TABLE changes AS
WITH paired AS (
    SELECT
        coalesce(incoming.id, stored.id) AS id, stored.key, stored.kind AS old_kind,
        incoming.id IS NULL AS absent, incoming.text = stored.text AS same_text,
        stored.labels AS old_labels, stored.fields AS old_fields, stored.metadata AS old_metadata,
        if(same_text AND $kind = 'unlabelled', stored.labels, incoming.labels) AS labels,
        if(
            same_text AND incoming.source NOT IN (SELECT with_fields.source FROM with_fields),
            stored.fields, incoming.fields
        ) AS fields,
        coalesce(incoming.metadata, if(same_text, stored.metadata, NULL)) AS metadata
    FROM incoming
    FULL JOIN stored ON incoming.id = stored.id
)

SELECT
    id, key, old_kind, labels, fields, metadata,
    old_fields != coalesce(fields, '') AS loses_fields,
    old_metadata != coalesce(metadata, '') AS loses_metadata,
    CASE
        WHEN old_kind IS NULL THEN 'added'
        WHEN absent
            THEN if(
                ($sync AND old_kind = $kind) OR id IN (SELECT deleted_ids.id FROM deleted_ids),
                'deleted', NULL
            )
        WHEN old_kind = 'gold' AND $kind != 'gold' THEN NULL
        WHEN NOT same_text THEN 'replaced'
        WHEN old_kind != 'gold' AND $kind = 'gold' THEN 'made_gold'
        WHEN labels != old_labels THEN if(len(old_labels) = 0, 'labelled', 'relabelled')
        WHEN (fields IS DISTINCT FROM old_fields) THEN 'fields_changed'
        WHEN (metadata IS DISTINCT FROM old_metadata) THEN 'annotated'
    END AS change
FROM paired
WHERE change IS NOT NULL;
