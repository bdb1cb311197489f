-- The history, oldest first.
SELECT id, command, summary, documents FROM runs ORDER BY id;
