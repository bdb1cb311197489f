-- The ids that come more than once. Rows of the last file to have one unite their labels.
CREATE OR REPLACE TEMPORARY TABLE repeats AS
WITH repeated AS (
    SELECT id, max(source) AS source FROM incoming GROUP BY id HAVING count(*) > 1
)

SELECT
    incoming.id, min(incoming.text) AS text,
    list_sort(list_distinct(flatten(list(incoming.labels)))) AS labels,
    min(incoming.fields) AS fields, min(incoming.metadata) AS metadata, incoming.source,
    arg_min(incoming.line, incoming.text) AS line, min(incoming.digest) AS digest,
    max(incoming.author) AS author, max(incoming.origin) AS origin,
    max(incoming.history) AS history,
    CASE
        WHEN min(incoming.text) != max(incoming.text)
            THEN arg_max(incoming.line, incoming.text)
    END AS clashing_line
FROM incoming
INNER JOIN repeated ON incoming.id = repeated.id AND incoming.source = repeated.source
GROUP BY incoming.id, incoming.source;
