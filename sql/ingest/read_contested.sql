-- The wanted rows, for weighing against a history.
SELECT id, digest, labels, author, picked, asked, kind, supplier, queue, history FROM news
WHERE id IN (SELECT wanted.id FROM wanted);
