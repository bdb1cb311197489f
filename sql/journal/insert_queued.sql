-- Store the admitted rows that are new.
INSERT INTO documents BY NAME
SELECT
    id, text, [] AS labels, fields, metadata, $run AS run,
    $last_key + row_number() OVER (ORDER BY line) AS key
FROM admitted
WHERE is_new;
