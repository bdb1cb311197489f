-- The documents that were labelled before the practice for their text changed.
SELECT documents.key
FROM outdated_copies
INNER JOIN documents ON outdated_copies.id = documents.id;
