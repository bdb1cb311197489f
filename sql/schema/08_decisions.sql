-- What reviewers have decided. Through cosimdb, these also show the decisions that still wait.
CREATE TABLE decision_log (
    id INTEGER NOT NULL,
    decided TIMESTAMP NOT NULL,
    reviewer VARCHAR,
    document VARCHAR NOT NULL,
    digest VARCHAR NOT NULL,
    generation INTEGER NOT NULL,
    kind VARCHAR NOT NULL,
    old_labels VARCHAR[] NOT NULL,
    labels VARCHAR[] NOT NULL,
    undoes INTEGER,
    run INTEGER,
    lapsed VARCHAR
);
COMMENT ON TABLE decision_log IS 'Each decision, and each undoing of one, in order.';
COMMENT ON COLUMN decision_log.id IS 'The entry''s number.';
COMMENT ON COLUMN decision_log.decided IS 'When it was made, in UTC.';
COMMENT ON COLUMN decision_log.reviewer IS 'The name that the reviewer gave, if any.';
COMMENT ON COLUMN decision_log.document IS 'The document''s id.';
COMMENT ON COLUMN decision_log.digest IS 'The SHA-256 of the text that the reviewer saw.';
COMMENT ON COLUMN decision_log.generation IS 'The generation in which the reviewer saw it.';
COMMENT ON COLUMN decision_log.kind IS
'labels, unfiled or next, as the kinds of audit; or gold, if it went to the gold sample.';
COMMENT ON COLUMN decision_log.old_labels IS 'The labels that the reviewer saw.';
COMMENT ON COLUMN decision_log.labels IS 'The labels that the reviewer left it with.';
COMMENT ON COLUMN decision_log.undoes IS 'The decision that this entry takes back.';
COMMENT ON COLUMN decision_log.run IS 'The run that took it in, or NULL while it waits.';
COMMENT ON COLUMN decision_log.lapsed IS 'Why it could not be applied, if it could not.';

CREATE VIEW decisions AS
WITH undone AS (
    SELECT DISTINCT undoes AS id FROM decision_log WHERE undoes IS NOT NULL AND lapsed IS NULL
)

SELECT
    entry.id, entry.decided, entry.reviewer, entry.document, entry.kind, entry.old_labels,
    names_of(entry.old_labels) AS old_names, entry.labels, names_of(entry.labels) AS names,
    CASE
        WHEN undone.id IS NOT NULL THEN 'undone'
        WHEN entry.lapsed IS NOT NULL THEN 'lapsed'
        WHEN entry.run IS NULL THEN 'waiting'
        ELSE 'applied'
    END AS state,
    entry.lapsed AS reason, entry.digest
FROM decision_log AS entry
LEFT JOIN undone ON entry.id = undone.id
WHERE entry.undoes IS NULL;
COMMENT ON VIEW decisions IS 'Every decision, with what became of it.';
COMMENT ON COLUMN decisions.id IS 'The decision''s number.';
COMMENT ON COLUMN decisions.decided IS 'When it was made, in UTC.';
COMMENT ON COLUMN decisions.reviewer IS 'The name that the reviewer gave, if any.';
COMMENT ON COLUMN decisions.document IS 'The document''s id.';
COMMENT ON COLUMN decisions.kind IS 'labels, unfiled, next or gold.';
COMMENT ON COLUMN decisions.old_labels IS 'The labels that the reviewer saw.';
COMMENT ON COLUMN decisions.old_names IS 'Their names.';
COMMENT ON COLUMN decisions.labels IS 'The labels that the reviewer left it with.';
COMMENT ON COLUMN decisions.names IS 'Their names.';
COMMENT ON COLUMN decisions.state IS 'waiting, applied, undone or lapsed.';
COMMENT ON COLUMN decisions.reason IS 'Why it lapsed.';
COMMENT ON COLUMN decisions.digest IS 'The SHA-256 of the text that the reviewer saw.';

CREATE VIEW decided_documents AS
WITH standing AS (
    SELECT document, digest, kind, old_labels, labels, state = 'waiting' AS waiting
    FROM decisions
    WHERE state IN ('waiting', 'applied')
),

stored AS MATERIALIZED (
    SELECT id, sha256(text) AS digest, labels
    FROM (
        SELECT id, text, labels FROM documents
        UNION ALL
        SELECT id, text, labels FROM gold
    )
    WHERE id IN (SELECT standing.document FROM standing)
)

SELECT
    stored.id, list(standing.old_labels) AS replaced,
    bool_or(standing.kind IN ('next', 'gold')) AS arrived_unlabelled
FROM stored
INNER JOIN standing ON stored.id = standing.document AND stored.digest = standing.digest
GROUP BY stored.id
HAVING
    bool_or(
        stored.labels = standing.labels
        OR (standing.waiting AND stored.labels = standing.old_labels)
    );
COMMENT ON VIEW decided_documents IS
'The documents whose labels a reviewer chose or confirmed, and that have not changed since.';
COMMENT ON COLUMN decided_documents.id IS 'The document''s id.';
COMMENT ON COLUMN decided_documents.replaced IS 'Each set of labels that a reviewer found it with.';
COMMENT ON COLUMN decided_documents.arrived_unlabelled IS 'It had no label when it was ingested.';

CREATE VIEW unlabelled_documents AS
SELECT
    documents.id, documents.text, documents.fields, categories.id AS guess,
    categories.name AS guess_name,
    CASE WHEN categories.id IS NOT NULL THEN guesses.probability END AS probability,
    guesses.priority,
    md5_number_lower('gold ' || documents.id) / 18446744073709551616.0::DOUBLE AS draw
FROM documents
LEFT JOIN guesses ON documents.key = guesses.key
LEFT JOIN categories ON guesses.category = categories.id
WHERE len(documents.labels) = 0 AND documents.id NOT IN (SELECT unfiled.document FROM unfiled);
COMMENT ON VIEW unlabelled_documents IS 'The documents that wait for their first label.';
COMMENT ON COLUMN unlabelled_documents.id IS 'The document''s id.';
COMMENT ON COLUMN unlabelled_documents.text IS 'Its text.';
COMMENT ON COLUMN unlabelled_documents.fields IS 'Its structured fields.';
COMMENT ON COLUMN unlabelled_documents.guess IS
'The last retrain''s best guess. NULL if the document came later.';
COMMENT ON COLUMN unlabelled_documents.guess_name IS 'The name of that category.';
COMMENT ON COLUMN unlabelled_documents.probability IS 'The guess''s probability.';
COMMENT ON COLUMN unlabelled_documents.priority IS 'Higher where a label would teach more.';
COMMENT ON COLUMN unlabelled_documents.draw IS
'A fixed random number from 0 to 1. The gold sample takes the lowest first.';
