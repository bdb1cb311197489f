-- Views of the history of labels. Through cosimdb, they also show what waits in the journal.
CREATE VIEW label_history AS
WITH undoings AS (
    SELECT DISTINCT document, undoes FROM statements WHERE undoes IS NOT NULL AND lapsed IS NULL
)

SELECT
    statements.document, statements.labels, names_of(statements.labels) AS names,
    statements.author, statements.reviewer, statements.made,
    CASE
        WHEN statements.undoes IS NOT NULL THEN 'undo'
        WHEN undoings.undoes IS NOT NULL THEN 'undone'
        WHEN statements.lapsed IS NOT NULL THEN 'lapsed'
        WHEN statements.digest IS NULL THEN 'superseded'
        WHEN standings.document IS NULL THEN 'absent'
        WHEN statements.digest != standings.digest THEN 'other text'
        WHEN statements.turn = standings.turn AND statements.author = standings.author THEN 'holds'
        ELSE 'superseded'
    END AS state,
    statements.gold, statements.picked, statements.copied, statements.decision, statements.undoes,
    coalesce(statements.said, statements.labels) AS said, statements.edition, statements.turn,
    statements.run
FROM statements
LEFT JOIN standings ON statements.document = standings.document
LEFT JOIN undoings
    ON statements.document = undoings.document AND statements.decision = undoings.undoes
WHERE statements.author = 'reviewer' OR statements.lapsed IS NULL;
COMMENT ON VIEW label_history IS 'Who gave each document which labels, and when.';
COMMENT ON COLUMN label_history.document IS 'The document''s id.';
COMMENT ON COLUMN label_history.labels IS
'The labels, by their present ids, less those that were split or retired.';
COMMENT ON COLUMN label_history.names IS 'Their names.';
COMMENT ON COLUMN label_history.author IS 'source, reviewer or machine.';
COMMENT ON COLUMN label_history.reviewer IS 'The name that a reviewer gave, if any.';
COMMENT ON COLUMN label_history.made IS 'When, in UTC.';
COMMENT ON COLUMN label_history.state IS
'holds, superseded, undone, undo, other text, absent or lapsed.';
COMMENT ON COLUMN label_history.gold IS 'The document was part of a random sample.';
COMMENT ON COLUMN label_history.picked IS 'The document was picked for being hard.';
COMMENT ON COLUMN label_history.copied IS 'It was said of another document with the same text.';
COMMENT ON COLUMN label_history.decision IS 'The number of a reviewer''s decision or undo.';
COMMENT ON COLUMN label_history.undoes IS 'The decision that an undo takes back.';
COMMENT ON COLUMN label_history.said IS 'The labels, by the ids that they had then.';
COMMENT ON COLUMN label_history.edition IS
'The run that made the edition of the taxonomy which had those ids, or 0 for the first.';
COMMENT ON COLUMN label_history.turn IS
'Its place in the history. The rows of an ingest share one.';
COMMENT ON COLUMN label_history.run IS
'The run that stored it, or NULL while it is in the journal.';

CREATE VIEW decisions AS
WITH reviewed AS MATERIALIZED (SELECT * FROM statements WHERE decision IS NOT NULL),

undoings AS (
    SELECT DISTINCT document, undoes FROM reviewed WHERE undoes IS NOT NULL AND lapsed IS NULL
),

judged AS (
    SELECT
        reviewed.*,
        CASE
            WHEN reviewed.lapsed IS NOT NULL THEN reviewed.lapsed
            WHEN reviewed.digest != standings.digest THEN 'the document''s text has changed'
            WHEN len(reviewed.lost) > 0 THEN 'its category was split or retired'
        END AS lapse,
        reviewed.digest IS NOT NULL AND standings.document IS NULL AS absent,
        undoings.undoes IS NOT NULL AS undone
    FROM reviewed
    LEFT JOIN standings ON reviewed.document = standings.document
    LEFT JOIN undoings
        ON reviewed.document = undoings.document AND reviewed.decision = undoings.undoes
    WHERE reviewed.undoes IS NULL
)

SELECT
    decision AS id, made AS decided, reviewer, document,
    CASE WHEN copied THEN 'copy' ELSE kind END AS kind, old_labels,
    names_of(old_labels) AS old_names, labels, names_of(labels) AS names,
    CASE
        WHEN undone THEN 'undone'
        WHEN lapse IS NOT NULL THEN 'lapsed'
        WHEN absent OR run IS NULL THEN 'waiting'
        ELSE 'applied'
    END AS state,
    CASE
        WHEN lapse IS NOT NULL THEN lapse
        WHEN absent AND NOT undone THEN 'the document is not in the store'
    END AS reason,
    seen AS digest
FROM judged;
COMMENT ON VIEW decisions IS 'Every decision, with what became of it.';
COMMENT ON COLUMN decisions.id IS 'The decision''s number.';
COMMENT ON COLUMN decisions.decided IS 'When it was made, in UTC.';
COMMENT ON COLUMN decisions.reviewer IS 'The name that the reviewer gave, if any.';
COMMENT ON COLUMN decisions.document IS 'The document''s id.';
COMMENT ON COLUMN decisions.kind IS
'labels, unfiled, next or gold; or copy, for a document that took the decision on another.';
COMMENT ON COLUMN decisions.old_labels IS 'The labels that the reviewer saw.';
COMMENT ON COLUMN decisions.old_names IS 'Their names.';
COMMENT ON COLUMN decisions.labels IS 'The labels that the reviewer left it with.';
COMMENT ON COLUMN decisions.names IS 'Their names.';
COMMENT ON COLUMN decisions.state IS 'waiting, applied, undone or lapsed.';
COMMENT ON COLUMN decisions.reason IS 'Why it lapsed, or what it waits for.';
COMMENT ON COLUMN decisions.digest IS 'The SHA-256 of the text that the reviewer saw.';

CREATE VIEW decided_documents AS
SELECT
    standings.document AS id, list(decided.old_labels) AS replaced,
    bool_or(decided.kind IN ('next', 'gold')) AS arrived_unlabelled
FROM standings
INNER JOIN statements AS decided
    ON standings.document = decided.document AND standings.digest = decided.digest
WHERE standings.asked AND decided.decision IS NOT NULL AND decided.undoes IS NULL
GROUP BY standings.document;
COMMENT ON VIEW decided_documents IS
'The documents whose labels a reviewer chose or confirmed, and that have not changed since.';
COMMENT ON COLUMN decided_documents.id IS 'The document''s id.';
COMMENT ON COLUMN decided_documents.replaced IS 'Each set of labels that a reviewer found it with.';
COMMENT ON COLUMN decided_documents.arrived_unlabelled IS 'It had no label when it was ingested.';

CREATE VIEW all_documents AS
SELECT
    stored.id, stored.text, stored.fields, stored.metadata, stored.key,
    standings.* EXCLUDE (document)  -- noqa: RF02
FROM (
    SELECT id, text, fields, metadata, key FROM documents
    UNION ALL
    SELECT id, text, fields, metadata, NULL AS key FROM gold
) AS stored
INNER JOIN standings ON stored.id = standings.document;
COMMENT ON VIEW all_documents IS 'Every document, gold or not, with its standing.';
COMMENT ON COLUMN all_documents.id IS 'The document''s id.';
COMMENT ON COLUMN all_documents.text IS 'Its text.';
COMMENT ON COLUMN all_documents.fields IS 'Its structured fields.';
COMMENT ON COLUMN all_documents.metadata IS 'Its other columns.';
COMMENT ON COLUMN all_documents.key IS 'Its version''s number, if it is to be learnt.';
COMMENT ON COLUMN all_documents.digest IS 'As in standings.';
COMMENT ON COLUMN all_documents.labels IS 'As in standings.';
COMMENT ON COLUMN all_documents.lost IS 'As in standings.';
COMMENT ON COLUMN all_documents.author IS 'As in standings.';
COMMENT ON COLUMN all_documents.turn IS 'As in standings.';
COMMENT ON COLUMN all_documents.gold IS 'As in standings.';
COMMENT ON COLUMN all_documents.picked IS 'As in standings.';
COMMENT ON COLUMN all_documents.asked IS 'As in standings.';
COMMENT ON COLUMN all_documents.copied IS 'As in standings.';
COMMENT ON COLUMN all_documents.supplier IS 'As in standings.';
COMMENT ON COLUMN all_documents.queue IS 'As in standings.';

CREATE VIEW unfiled AS
SELECT
    document, label.category AS old_category, label.options, label.suggestion,
    label.name AS old_name
FROM (SELECT document, unnest(lost) AS label FROM standings);
COMMENT ON VIEW unfiled IS 'Documents that lost a label when its category was split or retired.';
COMMENT ON COLUMN unfiled.document IS 'The document''s id.';
COMMENT ON COLUMN unfiled.old_category IS 'The label that it lost.';
COMMENT ON COLUMN unfiled.options IS 'The categories that took its place.';
COMMENT ON COLUMN unfiled.suggestion IS 'The category nearest to the text.';
COMMENT ON COLUMN unfiled.old_name IS 'The name of the label that it lost.';

CREATE VIEW unlabelled_documents AS
SELECT
    waiting.id, waiting.text, waiting.fields, categories.id AS guess,
    categories.name AS guess_name,
    CASE WHEN categories.id IS NOT NULL THEN guesses.probability END AS probability,
    guesses.priority, draw('gold ' || waiting.id) AS draw
FROM all_documents AS waiting
LEFT JOIN guesses ON waiting.key = guesses.key
LEFT JOIN categories ON guesses.category = categories.id
WHERE waiting.author IS NULL;
COMMENT ON VIEW unlabelled_documents IS 'The documents that wait for their first label.';
COMMENT ON COLUMN unlabelled_documents.id IS 'The document''s id.';
COMMENT ON COLUMN unlabelled_documents.text IS 'Its text.';
COMMENT ON COLUMN unlabelled_documents.fields IS 'Its structured fields.';
COMMENT ON COLUMN unlabelled_documents.guess IS
'The last retrain''s best guess. NULL if the document came later.';
COMMENT ON COLUMN unlabelled_documents.guess_name IS 'The name of that category.';
COMMENT ON COLUMN unlabelled_documents.probability IS 'The guess''s probability.';
COMMENT ON COLUMN unlabelled_documents.priority IS 'Higher where a label would teach more.';
COMMENT ON COLUMN unlabelled_documents.draw IS 'A fixed random number from 0 to 1.';

-- A fixed fifth of an inbox is never put forward for being hard, so its labels are a fair test.
CREATE MACRO is_random_fifth(id) AS draw('gold ' || id) < 0.2;

-- Whether a person who follows the queue labels a waiting document because it is hard.
CREATE MACRO is_put_forward(id, queue, priority) AS
CASE
    WHEN queue IS NOT NULL THEN queue = 'unanswered'
    ELSE priority IS NOT NULL AND NOT is_random_fifth(id)
END;

CREATE VIEW next_places AS
WITH waiting AS (
    SELECT
        all_documents.id, all_documents.digest, all_documents.fields::varchar AS fields,
        guesses.priority,
        all_documents.queue IS NULL AND is_random_fifth(all_documents.id) AS random
    FROM all_documents
    LEFT JOIN guesses ON all_documents.key = guesses.key
    WHERE all_documents.author IS NULL AND all_documents.queue IS DISTINCT FROM 'drawn'
),

placed AS (
    SELECT
        id, digest, fields, priority IS NULL AS late,
        CASE WHEN random THEN 5 ELSE 1.25 END * row_number() OVER (
            PARTITION BY priority IS NULL, random
            ORDER BY CASE WHEN NOT random THEN priority END DESC, draw(id) ASC
        ) AS slot
    FROM waiting
),

firsts AS (
    SELECT id, late, slot FROM placed
    QUALIFY row_number() OVER (PARTITION BY digest, fields ORDER BY late, slot, id) = 1
)

SELECT id, row_number() OVER (ORDER BY late, slot, id) AS place FROM firsts;
COMMENT ON VIEW next_places IS
'The order in which unlabelled texts are asked, each once. Every fifth place is a random one.';
COMMENT ON COLUMN next_places.id IS 'The document that is asked for all copies of its text.';
COMMENT ON COLUMN next_places.place IS 'From 1. Documents that no retrain has read come last.';
