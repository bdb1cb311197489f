-- How many incoming rows have a stored id, and how many of those are gold.
SELECT count(*) AS known, count(*) FILTER (stored.kind = 'gold') AS gold
FROM incoming
INNER JOIN stored ON incoming.id = stored.id;
