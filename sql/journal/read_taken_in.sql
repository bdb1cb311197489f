-- The numbers of the journal's last entry and last batch that this generation has taken in.
SELECT coalesce(max(entry), 0) AS entry, coalesce(max(batch), 0) AS batch FROM taken_in;
