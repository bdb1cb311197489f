-- How many decisions, and undoings of decisions, no writer has taken in yet.
SELECT count(DISTINCT decision) AS entries FROM statements
WHERE decision > (SELECT coalesce(max(taken_in.entry), 0) FROM taken_in) AND run IS NULL;
