-- The categories whose id, name and synonyms hold every word of $name, the closest first.
-- Case, accents and apostrophes are ignored. A stem is a word less the letters that make English
-- plurals, so that "batteries" and "battery" have the same one.
WITH wordings AS (
    SELECT
        id, coalesce(name, id) AS name,
        id IN (SELECT possible_answers.category FROM possible_answers) AS possible,
        [coalesce(name, id), concat_ws(' ', name, id, array_to_string(synonyms, ' '))] AS given
    FROM categories
    UNION ALL
    SELECT NULL AS id, NULL AS name, NULL AS possible, [$name::VARCHAR] AS given
),

folded AS MATERIALIZED (
    SELECT
        id, name, possible,
        [regexp_replace(strip_accents(lower(it)), '[''’‘ʼ`´′]', '', 'g') FOR it IN given] AS plain,
        [
            regexp_replace(
                regexp_replace(it, '(\pL{3})[eisy]+\b', '\1', 'g') || ' ', '^|[\s\pP]+', ' ', 'g'
            ) FOR it IN plain
        ] AS stems
    FROM wordings
),

wanted AS (
    SELECT
        $name::VARCHAR AS typed, plain[1] AS phrase, stems[1] AS stems,
        string_split(plain[1], ' ') AS words,
        [' ' || it || ' ' FOR it IN string_split(trim(stems[1]), ' ')] AS stem_words
    FROM folded
    WHERE id IS NULL
),

matching AS (
    SELECT
        folded.id, folded.name, folded.possible,
        lower(folded.id) = lower(wanted.typed) AS same_id,
        folded.plain[1] = wanted.phrase AS same_name,
        trim(folded.stems[1]) = trim(wanted.stems) AS same_stems,
        starts_with(folded.id, wanted.typed) AND regexp_matches(wanted.phrase, '\d') AS in_code,
        starts_with(folded.plain[1], wanted.phrase) AS same_start,
        list_bool_and(
            [contains(folded.plain[2], it) FOR it IN wanted.words]  -- noqa: RF02
        ) AS has_words,
        list_bool_and(
            [contains(folded.stems[2], it) FOR it IN wanted.stem_words]  -- noqa: RF02
        ) AS has_stems
    FROM folded
    CROSS JOIN wanted
    WHERE folded.id IS NOT NULL AND (has_words OR has_stems)
),

found AS (
    SELECT
        id, name, possible, count(*) OVER () AS matches,
        row_number() OVER (
            ORDER BY
                NOT (possible AND same_id), NOT (possible AND same_name), NOT same_id, NOT in_code,
                NOT possible, if(in_code, id, ''), NOT same_stems, NOT (has_words AND has_stems),
                NOT same_start, NOT has_words, length(name), id
        ) AS place
    FROM matching
    QUALIFY place <= $top
)

SELECT
    found.id, found.name, arg_min(coalesce(above.name, above.id), above.id) AS parent,
    found.possible, found.matches
FROM found
LEFT JOIN edges ON found.id = edges.child
LEFT JOIN categories AS above ON edges.parent = above.id
GROUP BY found.id, found.name, found.possible, found.matches, found.place
ORDER BY found.place;
