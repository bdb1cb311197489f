-- Store the new versions. One that only has other metadata keeps its key, and is not learnt again.
INSERT INTO documents BY NAME
SELECT
    incoming.id, incoming.text, changes.labels, changes.fields, changes.metadata,
    CASE
        WHEN changes.change = 'annotated' THEN changes.key
        ELSE $last_key + row_number() OVER ()
    END AS key,
    $run AS run
FROM incoming
INNER JOIN changes ON incoming.id = changes.id;
