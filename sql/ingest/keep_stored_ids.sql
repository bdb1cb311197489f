-- Give a row with no id of its own the id under which its document is stored.
UPDATE incoming SET id = aliases.stored_id
FROM aliases
WHERE
    incoming.hashed
    AND incoming.id = aliases.id
    AND incoming.id NOT IN (SELECT stored.id FROM stored);
