-- The documents as last ingested, and the versions that the model has yet to forget.
CREATE TABLE documents (
    id VARCHAR NOT NULL,
    text VARCHAR NOT NULL,
    labels VARCHAR[] NOT NULL,
    metadata JSON,
    key INTEGER NOT NULL,
    run INTEGER NOT NULL,
    fields JSON
);
COMMENT ON TABLE documents IS 'Every stored document, learnt or not, but for the gold ones.';
COMMENT ON COLUMN documents.id IS 'The given id, or a hash of the text and fields.';
COMMENT ON COLUMN documents.text IS 'The text, as given.';
COMMENT ON COLUMN documents.labels IS
'Category ids, sorted. Empty if it waits for a label, or no category fits.';
COMMENT ON COLUMN documents.metadata IS 'The other columns of the input row.';
COMMENT ON COLUMN documents.key IS 'Numbers this version of the text, labels and fields.';
COMMENT ON COLUMN documents.run IS 'The run that stored this version.';
COMMENT ON COLUMN documents.fields IS 'The structured fields that count as evidence.';

CREATE TABLE gold (
    id VARCHAR NOT NULL,
    text VARCHAR NOT NULL,
    labels VARCHAR[] NOT NULL,
    fields JSON,
    metadata JSON,
    run INTEGER NOT NULL
);
COMMENT ON TABLE gold IS 'A trusted sample of real input, which measures and is never learnt.';
COMMENT ON COLUMN gold.id IS 'The document''s id. No row of documents has it.';
COMMENT ON COLUMN gold.text IS 'The text, as given.';
COMMENT ON COLUMN gold.labels IS
'Category ids, sorted. Empty if no category fits, or a revision took them away.';
COMMENT ON COLUMN gold.fields IS 'The structured fields that count as evidence.';
COMMENT ON COLUMN gold.metadata IS 'The other columns of the input row.';
COMMENT ON COLUMN gold.run IS 'The run that stored it.';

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
    key INTEGER NOT NULL,
    fields JSON
);
COMMENT ON TABLE superseded IS
'Learnt versions that were replaced or deleted since the last retrain.';
COMMENT ON COLUMN superseded.id IS 'The document''s id.';
COMMENT ON COLUMN superseded.text IS 'The text that was learnt.';
COMMENT ON COLUMN superseded.labels IS 'The labels that were learnt, if it had any.';
COMMENT ON COLUMN superseded.key IS 'The version''s number.';
COMMENT ON COLUMN superseded.fields IS 'The fields that were learnt.';

CREATE VIEW versions AS
SELECT key, text, labels, id, fields FROM documents WHERE len(labels) > 0
UNION ALL
SELECT key, text, labels, id, fields FROM superseded WHERE len(labels) > 0;
COMMENT ON VIEW versions IS 'The labelled versions of documents, current or superseded.';
COMMENT ON COLUMN versions.key IS 'The version''s number.';
COMMENT ON COLUMN versions.text IS 'Its text.';
COMMENT ON COLUMN versions.labels IS 'Its labels.';
COMMENT ON COLUMN versions.id IS 'The document''s id.';
COMMENT ON COLUMN versions.fields IS 'Its structured fields.';
