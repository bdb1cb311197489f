-- Store the new versions. One that only has other fields keeps its key, and is not learnt again.
INSERT INTO documents
SELECT
    incoming.id, incoming.text, incoming.labels,
    coalesce(incoming.metadata, changes.kept_metadata) AS metadata,
    CASE
        WHEN changes.change = 'annotated' THEN changes.key
        ELSE $last_key + row_number() OVER ()
    END AS key,
    $run AS run
FROM incoming
INNER JOIN changes ON incoming.id = changes.id;
