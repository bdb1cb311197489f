-- How many incoming rows have the id of a stored document of one kind.
SELECT count(*) AS known
FROM incoming
INNER JOIN stored ON incoming.id = stored.id
WHERE stored.kind = $kind;
