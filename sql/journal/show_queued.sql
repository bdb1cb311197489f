-- Hide the stored documents behind a view that has the admitted rows too.
CREATE TEMPORARY VIEW documents AS
SELECT * FROM cosimdb.main.documents
UNION ALL BY NAME
SELECT id, text, []::VARCHAR[] AS labels, fields::JSON AS fields, metadata::JSON AS metadata
FROM admitted
WHERE is_new;
