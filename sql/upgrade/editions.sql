-- The revisions of a store of format 1 or 2, and their rollbacks. The crosswalks were not kept.
SELECT
    id AS run, coalesce(lag(id) OVER (ORDER BY id), 0) AS parent, NULL AS forward, NULL AS back
FROM old_runs
WHERE command = 'revise' OR (command = 'rollback' AND contains(summary, ': revise]'));
