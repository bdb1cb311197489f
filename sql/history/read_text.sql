-- One document's text and fields, gold or not.
SELECT text, fields FROM documents WHERE id = $id
UNION ALL
SELECT text, fields FROM gold WHERE id = $id;
