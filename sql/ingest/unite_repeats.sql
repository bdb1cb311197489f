-- Leave one incoming row for each id.
CREATE OR REPLACE TEMPORARY TABLE incoming AS
SELECT id, text, labels, fields, metadata, source, line, digest, author, origin FROM incoming
WHERE id NOT IN (SELECT repeats.id FROM repeats)
UNION ALL
SELECT id, text, labels, fields, metadata, source, line, digest, author, origin FROM repeats;
