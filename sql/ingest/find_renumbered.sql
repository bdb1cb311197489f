-- The texts that come under a new id while their stored id is absent: in all, and where the two
-- ids differ only as a spreadsheet would make them (101.0, 00101 or case). Each has an example.
WITH spelt AS (
    SELECT id, text, TRUE AS is_new FROM incoming
    WHERE id IN (SELECT changes.id FROM changes WHERE changes.change = 'added')
    UNION ALL
    SELECT id, text, FALSE AS is_new FROM stored
    WHERE id NOT IN (SELECT incoming.id FROM incoming)
),

keyed AS (
    SELECT
        id, is_new, hash(text) AS digest, regexp_replace(lower(id), '^0+|\.0+$', '', 'g') AS loose
    FROM spelt
),

twins AS (
    SELECT
        grouping(loose) = 0 AS respelt, min(id) FILTER (NOT is_new) AS old_id,
        min(id) FILTER (is_new) AS new_id
    FROM keyed
    WHERE digest IN (SELECT fresh.digest FROM keyed AS fresh WHERE fresh.is_new)
    GROUP BY GROUPING SETS ((digest), (digest, loose))
    HAVING bool_or(is_new) AND NOT bool_and(is_new)
)

SELECT respelt, count(*) AS texts, min(old_id) AS old_id, arg_min(new_id, old_id) AS new_id
FROM twins
GROUP BY respelt
ORDER BY respelt DESC;
