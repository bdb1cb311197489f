-- Store the new versions. One that only has other metadata keeps its key, and is not learnt again.
-- New keys follow the order of the input, by which a retrain can tell that labels have slipped.
INSERT INTO documents BY NAME
WITH numbered AS (
    SELECT
        incoming.id,
        row_number() OVER (ORDER BY incoming.source, incoming.line, incoming.rowid) AS place
    FROM incoming
    WHERE incoming.id IN (SELECT changes.id FROM changes WHERE NOT changes.gold)
)

SELECT
    incoming.id, incoming.text, changes.labels, changes.fields, changes.metadata,
    CASE
        WHEN changes.change = 'annotated' THEN changes.key ELSE $last_key + numbered.place
    END AS key,
    $run AS run
FROM incoming
INNER JOIN changes ON incoming.id = changes.id
INNER JOIN numbered ON incoming.id = numbered.id;
