-- The rows that must be weighed against a history.
SELECT id, digest, labels, author, origin, picked, asked, supplier, queue FROM news WHERE NOT simple;
