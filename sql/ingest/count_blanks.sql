-- For each file, its rows and those that have neither a text nor a field.
SELECT
    source, count(*) AS documents,
    count(*) FILTER (fields IS NULL AND NOT regexp_matches(text, '\S')) AS blank
FROM incoming
GROUP BY source
ORDER BY source;
