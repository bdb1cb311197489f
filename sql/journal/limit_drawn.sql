-- The admitted rows, with no more of them drawn than will let $most wait. Those that are drawn have
-- the lowest lots, and so are still a random sample.
WITH waiting AS (
    SELECT count(*) AS documents FROM standings WHERE queue = 'drawn' AND NOT gold
),

limited AS (
    SELECT
        admitted.* REPLACE (
            admitted.drawn AND waiting.documents + row_number() OVER (
                PARTITION BY admitted.drawn ORDER BY admitted.lot, admitted.id
            ) <= $most AS drawn
        )
    FROM admitted
    CROSS JOIN waiting
)

SELECT id, text, fields, metadata, drawn, id != given_id AS renamed
FROM limited
WHERE drawn OR (is_new AND NOT answered)
ORDER BY line;
