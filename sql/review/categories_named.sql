-- Every category id that a decision or a suggestion names.
SELECT unnest(old_labels || labels) AS category FROM decision_log
UNION
SELECT category FROM verdicts
UNION
SELECT category FROM guesses;
