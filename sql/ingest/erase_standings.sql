-- Remove the standings of the documents that are deleted.
DELETE FROM standings
WHERE document IN (SELECT changes.id FROM changes WHERE changes.change = 'deleted');
