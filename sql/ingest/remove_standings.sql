-- Remove the standings of the documents that get a new one, or are deleted.
DELETE FROM standings
WHERE
    document IN (SELECT outcomes.document FROM outcomes)
    OR document IN (SELECT changes.id FROM changes WHERE changes.change = 'deleted');
