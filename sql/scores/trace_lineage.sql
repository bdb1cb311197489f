-- Roll the hierarchy up: each category with itself and all its ancestors.
INSERT INTO lineage
WITH RECURSIVE ancestors (category, ancestor) AS (
    SELECT id AS category, id AS ancestor FROM categories
    UNION
    SELECT ancestors.category, edges.parent
    FROM ancestors
    INNER JOIN edges ON ancestors.ancestor = edges.child
)

SELECT category, ancestor FROM ancestors;
