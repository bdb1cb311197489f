-- How much of the journal a store of format 2 has taken in.
SELECT coalesce(max(id), 0) AS entry, 0 AS batch FROM old_decision_log;
