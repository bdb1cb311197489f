-- Rows of one file that have the same text and no id are documents of their own: the second gets
-- the hash with -2 after it, and so on. Their order in the file does not matter.
UPDATE incoming SET id = incoming.id || '-' || copies.copy
FROM (
    SELECT
        rowid AS place,
        row_number() OVER (PARTITION BY source, id ORDER BY labels, metadata) AS copy
    FROM incoming
    WHERE hashed
) AS copies
WHERE incoming.rowid = copies.place AND copies.copy > 1;
