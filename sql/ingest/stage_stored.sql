-- Take the documents that have a new standing as the incoming rows.
INSERT INTO incoming BY NAME
SELECT id, text, fields, metadata, digest, 0 AS source, row_number() OVER (ORDER BY id) AS line
FROM stored
WHERE id IN (SELECT outcomes.document FROM outcomes);
