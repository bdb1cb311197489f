-- Store the gold documents that are new or changed.
INSERT INTO gold BY NAME
SELECT incoming.id, incoming.text, changes.labels, changes.fields, changes.metadata, $run AS run
FROM incoming
INNER JOIN changes ON incoming.id = changes.id
WHERE changes.gold;
