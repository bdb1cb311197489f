-- The first id that one file gives to two different texts, and how many such ids there are.
SELECT
    id, source, least(line, clashing_line) AS first_line,
    greatest(line, clashing_line) AS second_line, count(*) OVER () AS clashes
FROM repeats
WHERE clashing_line IS NOT NULL
ORDER BY source, second_line
LIMIT 1;
