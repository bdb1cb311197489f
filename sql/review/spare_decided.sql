-- A sync deletes only documents of its own kind. One whose kind a reviewer changed, as by giving it
-- its first label, was never in the export that is being synced.
DELETE FROM changes
WHERE change = 'deleted' AND EXISTS (
    SELECT 1 FROM decided_documents AS decided
    WHERE
        decided.id = changes.id
        AND decided.arrived_unlabelled != (changes.old_kind = 'unlabelled')
);
