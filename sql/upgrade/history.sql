-- The history that a store of format 1 or 2 implies: a row for each document, with no `decision`,
-- and one for each entry in its log of decisions.
--
-- A document's `chain` is the run of decisions that led to its labels, each from the labels that
-- the one before it left. What the first of them saw is the source's last word. With no chain, the
-- source gave the present labels. The other decisions get no digest, and so never hold.
CREATE OR REPLACE TEMPORARY VIEW old_history AS
WITH losses AS (
    SELECT
        old_unfiled.document,
        list({
            'category': old_unfiled.old_category, 'name': old_retired.name,
            'options': old_unfiled.options, 'complete': FALSE, 'suggestion': old_unfiled.suggestion
        } ORDER BY old_unfiled.old_category) AS lost
    FROM old_unfiled
    LEFT JOIN old_retired ON old_unfiled.old_category = old_retired.id
    GROUP BY old_unfiled.document
),

stored AS (
    SELECT
        old_documents.id, old_documents.text, old_documents.labels, old_documents.run,
        FALSE AS gold, coalesce(losses.lost, []) AS lost
    FROM old_documents
    LEFT JOIN losses ON old_documents.id = losses.document
    UNION ALL
    SELECT
        id, text, labels, run, TRUE AS gold,
        if(len(labels) > 0, [], [{  -- which label a gold document lost was not kept
            'category': '?', 'name': NULL, 'options': []::VARCHAR[], 'complete': FALSE,
            'suggestion': NULL
        }]) AS lost
    FROM old_gold
),

in_force AS (
    SELECT
        entry.*, stored.labels AS present_labels,
        lag(entry.labels) OVER (PARTITION BY entry.document ORDER BY entry.id) AS labels_before,
        coalesce(entry.old_labels != labels_before, TRUE) AS starts_chain
    FROM old_decision_log AS entry
    INNER JOIN stored ON entry.document = stored.id
    WHERE
        entry.digest = sha256(stored.text) AND entry.undoes IS NULL AND entry.lapsed IS NULL
        AND (entry.kind = 'gold') = stored.gold AND len(stored.lost) = 0
        AND entry.id NOT IN (
            SELECT later.undoes FROM old_decision_log AS later
            WHERE later.undoes IS NOT NULL AND later.lapsed IS NULL
        )
),

chains AS MATERIALIZED (
    SELECT
        document, max(id) FILTER (starts_chain) AS first_id, max(id) AS last_id,
        arg_max(old_labels, id) FILTER (starts_chain) AS source_labels,
        arg_max(kind, id) FILTER (starts_chain) AS first_kind
    FROM in_force
    GROUP BY document
    HAVING arg_max(labels = present_labels, id)
),

-- A run took in its decisions before it stored its rows. The turns leave room for the source's word
-- before a chain.
turns AS MATERIALIZED (
    SELECT run, decision, 2 * row_number() OVER (ORDER BY run ASC, decision ASC NULLS LAST) AS turn
    FROM (
        SELECT run, NULL AS decision FROM old_documents
        UNION
        SELECT run, NULL AS decision FROM old_gold
        UNION
        SELECT run, id AS decision FROM old_decision_log
    )
)

SELECT
    stored.id AS document, text_digest(stored.text) AS digest, stored.labels, stored.lost,
    stored.gold, stored.run, chains.document IS NOT NULL AS decided,
    coalesce(chains.source_labels, stored.labels) AS source_labels, chains.first_kind,
    coalesce(first_turn.turn - 1, run_turn.turn) AS source_turn,
    coalesce(last_turn.turn, run_turn.turn) AS turn
FROM stored
LEFT JOIN chains ON stored.id = chains.document
LEFT JOIN turns AS run_turn ON stored.run = run_turn.run AND run_turn.decision IS NULL
LEFT JOIN turns AS first_turn ON chains.first_id = first_turn.decision
LEFT JOIN turns AS last_turn ON chains.last_id = last_turn.decision
UNION ALL BY NAME
SELECT
    entry.document, entry.id AS decision, turns.turn,
    CASE
        WHEN entry.id >= chains.first_id AND entry.digest = sha256(stored.text)
            THEN text_digest(stored.text)
    END AS digest
FROM old_decision_log AS entry
INNER JOIN turns ON entry.id = turns.decision
LEFT JOIN chains ON entry.document = chains.document
LEFT JOIN stored ON entry.document = stored.id;
