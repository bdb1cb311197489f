-- The id of every stored document, gold or not, and of those that have only a history.
SELECT document FROM standings
UNION
SELECT document FROM statements;
