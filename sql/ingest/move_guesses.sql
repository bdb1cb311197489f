-- Put the model's guesses into a revision's ids. $moves is JSON from old to new ids.
UPDATE guesses SET category = moves.heir
FROM (SELECT key, value ->> '$' AS heir FROM json_each($moves)) AS moves
WHERE guesses.category = moves.key AND moves.heir IS NOT NULL;
