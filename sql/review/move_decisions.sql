-- Put decisions into a revision's ids. $moves is JSON from old to new ids, with null for a category
-- that was split or retired. A decision for such a category lapses, so that it is asked again.
WITH moves AS (SELECT from_json($moves, '"MAP(VARCHAR, VARCHAR)"') AS heirs),

moved AS (
    SELECT
        id,
        [if(map_contains(heirs, it), heirs[it], it) FOR it IN old_labels] AS old_labels,
        [if(map_contains(heirs, it), heirs[it], it) FOR it IN labels] AS labels
    FROM (SELECT decision_log.*, moves.heirs FROM decision_log CROSS JOIN moves)
)

UPDATE decision_log SET
    old_labels = list_sort(list_distinct(moved.old_labels)),
    labels = list_sort(list_distinct(moved.labels)),
    lapsed = CASE
        WHEN
            decision_log.lapsed IS NULL AND decision_log.undoes IS NULL
            AND list_count(moved.labels) < len(moved.labels)
            THEN 'its category was split or retired'
        ELSE decision_log.lapsed
    END
FROM moved
WHERE decision_log.id = moved.id;
