-- The incoming rows that give way to another text with the same id in a later file.
CREATE OR REPLACE TEMPORARY TABLE overridden AS
SELECT
    incoming.id, incoming.text AS old_text, repeats.text,
    incoming.labels = repeats.labels AND len(repeats.labels) > 0 AS same_labels
FROM incoming
INNER JOIN repeats ON incoming.id = repeats.id
WHERE incoming.text != repeats.text;
