-- A sync keeps the documents whose rows are bad. A row that is known by the hash of its text may
-- be any of that text's numbered copies.
DELETE FROM changes
WHERE
    change = 'deleted' AND (
        id IN (SELECT bad_rows.id FROM bad_rows)
        OR regexp_extract(id, '^([0-9a-f]{20})-\d+$', 1) IN (SELECT bad_rows.id FROM bad_rows)
    );
