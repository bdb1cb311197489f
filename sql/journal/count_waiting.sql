-- How many decisions, and undoings of decisions, no writer has taken in yet.
SELECT count(DISTINCT decision) AS entries FROM statements
WHERE run IS NULL AND (NOT copied OR decision > (SELECT coalesce(max(entry), 0) FROM taken_in));
