-- How many documents of all kinds are stored.
SELECT count(*) AS documents FROM standings;
