-- Put the model's verdicts into a revision's ids. $moves is JSON from old to new ids.
UPDATE verdicts SET category = moves.heir
FROM (SELECT key, value ->> '$' AS heir FROM json_each($moves)) AS moves
WHERE verdicts.category = moves.key AND moves.heir IS NOT NULL;
