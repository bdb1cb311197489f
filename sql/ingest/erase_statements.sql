-- A document that is deleted takes its history with it.
DELETE FROM statements
WHERE
    document IN (SELECT changes.id FROM changes WHERE changes.change = 'deleted')
    OR document IN (SELECT deleted_ids.id FROM deleted_ids);
