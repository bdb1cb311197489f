-- The documents that a decision on one of the wanted texts may bear on: those that could take it
-- or give one, and those that a reviewer has decided.
SELECT document FROM standings
WHERE
    digest IN (SELECT wanted.digest FROM wanted)
    AND (author IS DISTINCT FROM 'source' OR asked OR len(lost) > 0)
UNION
SELECT document FROM statements
WHERE decision IS NOT NULL AND digest IN (SELECT wanted.digest FROM wanted);
