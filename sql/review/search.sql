-- The categories whose id, name and synonyms hold every word of $name, the closest first.
WITH wanted AS (SELECT strip_accents(lower($name::VARCHAR)) AS phrase),

named AS (
    SELECT
        id, coalesce(name, id) AS name,
        strip_accents(lower(concat_ws(' ', name, id, array_to_string(synonyms, ' ')))) AS wording
    FROM categories
),

found AS (
    SELECT
        named.id, named.name,
        row_number() OVER (
            ORDER BY
                lower(named.id) != wanted.phrase,
                NOT starts_with(named.wording, wanted.phrase), length(named.name), named.id
        ) AS place
    FROM named
    CROSS JOIN wanted
    WHERE
        list_bool_and(
            list_transform(
                string_split(wanted.phrase, ' '),
                LAMBDA word: contains(named.wording, word)  -- noqa: RF02
            )
        )
    QUALIFY place <= $top
)

SELECT found.id, found.name, arg_min(coalesce(above.name, above.id), above.id) AS parent
FROM found
LEFT JOIN edges ON found.id = edges.child
LEFT JOIN categories AS above ON edges.parent = above.id
GROUP BY found.id, found.name, found.place
ORDER BY found.place;
