-- The history of the store.
CREATE TABLE runs (
    id INTEGER NOT NULL,
    finished TIMESTAMP NOT NULL,
    command VARCHAR NOT NULL,
    summary VARCHAR NOT NULL,
    documents INTEGER NOT NULL,
    seconds DOUBLE NOT NULL,
    scored INTEGER,
    batch_accuracy DOUBLE,
    held_out_accuracy DOUBLE
);
COMMENT ON TABLE runs IS 'Each command that changed the store.';
COMMENT ON COLUMN runs.id IS 'The number of the generation that it made.';
COMMENT ON COLUMN runs.finished IS 'When it ended, in UTC.';
COMMENT ON COLUMN runs.command IS 'ingest, delete, revise, retrain, rollback, erase or upgrade.';
COMMENT ON COLUMN runs.summary IS 'What it did, and why.';
COMMENT ON COLUMN runs.documents IS 'The documents that it added, changed or removed.';
COMMENT ON COLUMN runs.seconds IS 'How long it worked.';
COMMENT ON COLUMN runs.scored IS 'How many new documents the old model was tried on.';
COMMENT ON COLUMN runs.batch_accuracy IS 'The old model''s accuracy on them.';
COMMENT ON COLUMN runs.held_out_accuracy IS 'The new model''s accuracy on held-out documents.';
