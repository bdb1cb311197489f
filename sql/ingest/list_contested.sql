-- The ids of the rows that must be weighed against a history.
SELECT id FROM news WHERE NOT simple;
