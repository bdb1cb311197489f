-- The number of the journal's last entry that this generation has taken in.
SELECT coalesce(max(id), 0) AS id FROM decision_log WHERE run IS NOT NULL;
