-- Leave one incoming row for each id.
CREATE OR REPLACE TEMPORARY TABLE incoming AS
SELECT * EXCLUDE (hashed) FROM incoming
WHERE id NOT IN (SELECT repeats.id FROM repeats)
UNION ALL BY NAME
SELECT * EXCLUDE (clashing_line) FROM repeats;
