-- The documents as last ingested, and the versions that the model has yet to forget.
CREATE TABLE documents (
    id VARCHAR NOT NULL,
    text VARCHAR NOT NULL,
    labels VARCHAR[] NOT NULL,
    metadata JSON,
    key INTEGER NOT NULL,
    run INTEGER NOT NULL
);
COMMENT ON TABLE documents IS 'Every stored document, learnt or not.';
COMMENT ON COLUMN documents.id IS 'The given id, or a hash of the text.';
COMMENT ON COLUMN documents.text IS 'The text, as given.';
COMMENT ON COLUMN documents.labels IS 'Category ids, sorted.';
COMMENT ON COLUMN documents.metadata IS 'The other fields of the input row.';
COMMENT ON COLUMN documents.key IS 'Numbers this version of the text and labels.';
COMMENT ON COLUMN documents.run IS 'The run that stored this version.';

CREATE VIEW labels AS
SELECT
    id AS document,
    unnest(labels) AS category
FROM documents;
COMMENT ON VIEW labels IS 'One row for each label of each document.';
COMMENT ON COLUMN labels.document IS 'The document''s id.';
COMMENT ON COLUMN labels.category IS 'The category''s id.';

CREATE TABLE superseded (
    id VARCHAR NOT NULL,
    text VARCHAR NOT NULL,
    labels VARCHAR[] NOT NULL,
    key INTEGER NOT NULL
);
COMMENT ON TABLE superseded IS
'Learnt versions that were replaced or deleted since the last retrain.';
COMMENT ON COLUMN superseded.id IS 'The document''s id.';
COMMENT ON COLUMN superseded.text IS 'The text that was learnt.';
COMMENT ON COLUMN superseded.labels IS 'The labels that were learnt.';
COMMENT ON COLUMN superseded.key IS 'The version''s number.';

CREATE VIEW versions AS
SELECT key, text, labels, id FROM documents WHERE len(labels) > 0
UNION ALL
SELECT key, text, labels, id FROM superseded;
COMMENT ON VIEW versions IS 'The labelled versions of documents, current or superseded.';
COMMENT ON COLUMN versions.key IS 'The version''s number.';
COMMENT ON COLUMN versions.text IS 'Its text.';
COMMENT ON COLUMN versions.labels IS 'Its labels.';
COMMENT ON COLUMN versions.id IS 'The document''s id.';

CREATE TABLE unfiled (
    document VARCHAR NOT NULL,
    old_category VARCHAR NOT NULL,
    options VARCHAR[] NOT NULL,
    suggestion VARCHAR
);
COMMENT ON TABLE unfiled IS 'Documents that lost a label when its category was split or retired.';
COMMENT ON COLUMN unfiled.document IS 'The document''s id.';
COMMENT ON COLUMN unfiled.old_category IS 'The label that it lost.';
COMMENT ON COLUMN unfiled.options IS 'The categories that took its place.';
COMMENT ON COLUMN unfiled.suggestion IS 'The category nearest to the text.';
