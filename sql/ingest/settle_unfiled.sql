-- A document that gets other labels, or is deleted, no longer waits to be filed.
DELETE FROM unfiled
WHERE document IN (SELECT changes.id FROM changes WHERE changes.change != 'annotated');
