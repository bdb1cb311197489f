-- The documents that were stored after a given run.
SELECT id, text, labels, metadata, fields FROM documents WHERE run > $run ORDER BY id;
