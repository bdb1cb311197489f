-- What a database knows of its lost manifest.
SELECT
    (SELECT coalesce(max(key), 0) FROM documents) AS last_key,
    (SELECT map_from_entries(list((name, value))) FROM settings) AS settings;
