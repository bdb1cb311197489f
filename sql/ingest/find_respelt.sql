-- The stored documents that are absent, and whose texts come under new ids that differ only as a
-- spreadsheet would make them (101.0, 00101 or case). With them, an example.
WITH spelt AS (
    SELECT id, digest, TRUE AS is_new FROM incoming
    WHERE id IN (SELECT changes.id FROM changes WHERE changes.change = 'added')
    UNION ALL
    SELECT id, digest, FALSE AS is_new FROM stored
    WHERE id NOT IN (SELECT incoming.id FROM incoming)
),

twins AS (
    SELECT min(id) FILTER (NOT is_new) AS old_id, min(id) FILTER (is_new) AS new_id
    FROM spelt
    WHERE digest IN (SELECT fresh.digest FROM spelt AS fresh WHERE fresh.is_new)
    GROUP BY digest, regexp_replace(lower(id), '^0+|\.0+$', '', 'g')
    HAVING bool_or(is_new) AND NOT bool_and(is_new)
)

SELECT count(*) AS respelt, min(old_id) AS old_id, arg_min(new_id, old_id) AS new_id FROM twins;
