-- The whole texts of the given documents.
SELECT id, text FROM documents WHERE id IN (SELECT unnest($ids::VARCHAR[]));
