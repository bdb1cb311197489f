-- Those of the `offered` rows that the queue has yet to take. A row whose id belongs to another
-- text gets an id of its own. A stored document is taken only to be drawn, and only if it has no
-- label of its own.
CREATE OR REPLACE TEMPORARY TABLE admitted AS
WITH digested AS (
    SELECT *, text_digest(text) AS digest, row_number() OVER () AS line FROM offered
),

renamed AS (
    SELECT
        digested.* EXCLUDE (id), digested.id AS given_id,
        if(
            digested.digest = coalesce(
                standings.digest,
                first(digested.digest) OVER (PARTITION BY digested.id ORDER BY digested.line)
            ),
            digested.id, digested.id || '~' || left(md5(digested.digest::VARCHAR), 8)
        ) AS id
    FROM digested
    LEFT JOIN standings ON digested.id = standings.document
)

SELECT
    renamed.*, if(renamed.drawn, 'drawn', 'unanswered') AS queue,
    standings.document IS NULL AS is_new
FROM renamed
LEFT JOIN standings ON renamed.id = standings.document
WHERE
    standings.document IS NULL
    OR (
        renamed.drawn AND standings.queue IS DISTINCT FROM 'drawn'
        AND (standings.author IS NULL OR standings.copied)
    )
QUALIFY row_number() OVER (PARTITION BY renamed.id ORDER BY renamed.line) = 1;
