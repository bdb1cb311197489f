-- Remove the gold documents that change.
DELETE FROM gold WHERE id IN (SELECT changes.id FROM changes);
