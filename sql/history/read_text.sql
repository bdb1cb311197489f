-- One document's text, fields and metadata, gold or not.
SELECT text, fields, metadata FROM documents WHERE id = $id
UNION ALL
SELECT text, fields, metadata FROM gold WHERE id = $id;
