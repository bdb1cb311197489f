-- What the incoming rows, their outcomes and the ids to delete change. A row that brings the stored
-- text keeps the stored fields and metadata where its file has none to give. A document's *role* is
-- what the model must know of its standing, beside its labels.
CREATE OR REPLACE TEMPORARY TABLE changes AS
WITH paired AS (
    SELECT
        coalesce(incoming.id, stored.id) AS id, stored.key, stored.kind AS old_kind,
        incoming.id IS NULL AS absent, incoming.digest = stored.digest AS same_text,
        incoming.text != stored.text AS rewritten, stored.labels AS old_labels,
        stored.fields AS old_fields, stored.metadata AS old_metadata,
        coalesce(outcomes.labels, stored.labels) AS labels,
        coalesce(outcomes.gold, stored.gold) AS gold,
        outcomes.document IS NOT NULL AND (
            [outcomes.gold, outcomes.author = 'machine', outcomes.copied, len(outcomes.lost) > 0]
            IS DISTINCT FROM
            [stored.gold, stored.author = 'machine', stored.copied, len(stored.lost) > 0]
        ) AS role_changed,
        if(
            same_text AND incoming.source NOT IN (SELECT with_fields.source FROM with_fields),
            stored.fields, incoming.fields
        ) AS fields,
        coalesce(incoming.metadata, if(same_text, stored.metadata, NULL)) AS metadata,
        -- An inbox or a machine's export cannot delete what a person has labelled.
        stored.supplier = $synced
        AND ($synced IN ('labelled', 'gold') OR stored.kind IN ('unlabelled', 'machine'))
        AND stored.id NOT IN (SELECT left_as_gold.id FROM left_as_gold) AS synced
    FROM incoming
    FULL JOIN stored ON incoming.id = stored.id
    LEFT JOIN outcomes ON incoming.id = outcomes.document
)

SELECT
    id, key, old_kind, labels, gold, fields, metadata,
    old_fields != coalesce(fields, '') AS loses_fields,
    old_metadata != coalesce(metadata, '') AS loses_metadata,
    CASE
        WHEN old_kind IS NULL THEN 'added'
        WHEN absent
            THEN if(synced OR id IN (SELECT deleted_ids.id FROM deleted_ids), 'deleted', NULL)
        WHEN rewritten THEN 'replaced'
        WHEN gold AND old_kind != 'gold' THEN 'made_gold'
        WHEN labels != old_labels THEN if(len(old_labels) = 0, 'labelled', 'relabelled')
        WHEN role_changed THEN 'labelled'
        WHEN (fields IS DISTINCT FROM old_fields) THEN 'fields_changed'
        WHEN (metadata IS DISTINCT FROM old_metadata) THEN 'annotated'
    END AS change
FROM paired
WHERE change IS NOT NULL;
