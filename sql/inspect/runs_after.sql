-- The runs that came after a given one.
SELECT * FROM runs WHERE id > $run ORDER BY id;
