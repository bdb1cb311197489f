-- The texts of the wanted documents, gold or not.
SELECT id, text FROM all_documents WHERE id IN (SELECT wanted.id FROM wanted);
