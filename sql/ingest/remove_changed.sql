-- Remove the stored versions of the documents that change.
DELETE FROM documents WHERE key IN (SELECT changes.key FROM changes);
