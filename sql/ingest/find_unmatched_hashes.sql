-- The stored documents with fields whose ids are hashes that no incoming row has. Without a sync,
-- only those matter whose text comes in a row with an unknown hash.
WITH unknown_rows AS (
    SELECT digest FROM incoming
    WHERE hashed AND id NOT IN (SELECT stored.id FROM stored)
)

SELECT id, text, fields FROM stored
WHERE
    fields IS NOT NULL
    AND regexp_full_match(id, '[0-9a-f]{20}(-\d+)?')
    AND id NOT IN (SELECT incoming.id FROM incoming)
    AND ($sync OR digest IN (SELECT unknown_rows.digest FROM unknown_rows))
ORDER BY length(id), id;
