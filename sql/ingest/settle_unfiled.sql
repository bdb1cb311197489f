-- A document that gets another text or other labels, or leaves, no longer waits to be filed.
DELETE FROM unfiled
WHERE document IN (
    SELECT changes.id FROM changes WHERE changes.change NOT IN ('annotated', 'fields_changed')
);
