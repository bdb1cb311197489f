-- How many decisions, and undoings of decisions, no writer has taken in yet.
SELECT count(*) AS entries FROM decision_log WHERE run IS NULL;
