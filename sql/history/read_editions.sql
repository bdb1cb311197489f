-- The editions of the taxonomy, oldest first.
SELECT run, parent, forward, back FROM editions ORDER BY run;
