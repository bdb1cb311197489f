-- The latest decisions with a number below $before, of those that pass the filters. NULL is no
-- filter. A decision has one row, however many copies of its document took it. Its text is
-- NULL if the document has another by now.
WITH reviewed AS MATERIALIZED (
    SELECT document, decision, undoes, state, reviewer, made
    FROM label_history
    WHERE decision IS NOT NULL
),

undoings AS (
    SELECT undoes, arg_max(reviewer, decision) AS reviewer, max(made) AS made
    FROM reviewed
    WHERE state = 'undo'
    GROUP BY undoes
),

described AS (
    SELECT
        decisions.*, stored.text, own.state = 'holds' AS holds, undoings.reviewer AS undone_by,
        undoings.made AS undone,
        CASE
            WHEN own.state = 'superseded'
                THEN struct_pack(author := stored.author, reviewer := holder.reviewer)
        END AS superseded_by,
        count(*) OVER (PARTITION BY decisions.id) - 1 AS copies
    FROM decisions
    INNER JOIN reviewed AS own ON decisions.id = own.decision AND decisions.document = own.document
    INNER JOIN statements
        ON decisions.id = statements.decision AND decisions.document = statements.document
    LEFT JOIN all_documents AS stored
        ON statements.document = stored.id AND statements.digest = stored.digest
    LEFT JOIN reviewed AS holder ON decisions.document = holder.document AND holder.state = 'holds'
    LEFT JOIN undoings ON decisions.id = undoings.undoes
),

matching AS (
    SELECT *
    FROM described
    WHERE
        ($reviewer::VARCHAR IS NULL OR $reviewer IN (reviewer, undone_by))
        AND ($text::VARCHAR IS NULL OR document = $text OR contains(lower(text), lower($text)))
        AND (
            $category::VARCHAR IS NULL
            OR list_contains(labels || old_labels, $category)
            OR contains(lower(array_to_string(names || old_names, chr(10))), lower($category))
        )
    QUALIFY row_number() OVER (PARTITION BY id ORDER BY kind = 'copy', document) = 1
),

placed AS (
    SELECT *, row_number() OVER (ORDER BY id DESC) AS place, count(*) OVER () AS matches
    FROM matching
)

SELECT
    id, strftime(decided, '%Y-%m-%dT%H:%M:%SZ') AS decided, reviewer, document, text, kind,
    old_labels, old_names, labels, names, state, reason, copies, holds,
    strftime(undone, '%Y-%m-%dT%H:%M:%SZ') AS undone, undone_by, superseded_by, place, matches
FROM placed
WHERE $before::BIGINT IS NULL OR id < $before
ORDER BY id DESC
LIMIT $top;
