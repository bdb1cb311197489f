-- One page of a category's children, or of the top level if $parent is NULL.
WITH page AS (
    SELECT
        categories.id, coalesce(categories.name, categories.id) AS name,
        count(*) OVER () AS siblings
    FROM categories
    LEFT JOIN edges ON categories.id = edges.child
    WHERE edges.parent IS NOT DISTINCT FROM $parent::VARCHAR
    ORDER BY lower(coalesce(categories.name, categories.id)), categories.id
    LIMIT $top OFFSET $skip
)

SELECT
    page.id, page.name, page.siblings, count(edges.child) AS children,
    page.id IN (SELECT possible_answers.category FROM possible_answers) AS possible
FROM page
LEFT JOIN edges ON page.id = edges.parent
GROUP BY page.id, page.name, page.siblings
ORDER BY lower(page.name), page.id;
