-- The history of labels, and what follows from it. cosimdb/store/history.py has the rules.
CREATE TABLE statements (
    document VARCHAR NOT NULL,
    digest UBIGINT,
    turn INTEGER NOT NULL,
    made TIMESTAMP,
    author VARCHAR NOT NULL,
    labels VARCHAR[] NOT NULL,
    lost STRUCT(
        category VARCHAR, name VARCHAR, options VARCHAR[], complete BOOLEAN, suggestion VARCHAR
    )[] NOT NULL,
    said VARCHAR[],
    edition INTEGER NOT NULL,
    run INTEGER,
    gold BOOLEAN NOT NULL,
    picked BOOLEAN NOT NULL,
    asked BOOLEAN NOT NULL,
    copied BOOLEAN NOT NULL,
    decision INTEGER,
    undoes INTEGER,
    reviewer VARCHAR,
    kind VARCHAR,
    old_labels VARCHAR[],
    seen VARCHAR,
    lapsed VARCHAR
);
COMMENT ON TABLE statements IS 'Each time that someone said which labels a document has.';
COMMENT ON COLUMN statements.document IS 'The document''s id.';
COMMENT ON COLUMN statements.digest IS 'The text_digest of the text that it is about.';
COMMENT ON COLUMN statements.turn IS 'Its place in the history. The rows of an ingest share one.';
COMMENT ON COLUMN statements.made IS 'When it was made, in UTC.';
COMMENT ON COLUMN statements.author IS 'source, reviewer or machine.';
COMMENT ON COLUMN statements.labels IS 'The labels, by their present ids.';
COMMENT ON COLUMN statements.lost IS 'The labels that no one present category stands for.';
COMMENT ON COLUMN statements.said IS 'The ids as they were given, if a revision has changed them.';
COMMENT ON COLUMN statements.edition IS 'The edition of the taxonomy that it was made under.';
COMMENT ON COLUMN statements.run IS 'The run that stored it, or NULL while it is in the journal.';
COMMENT ON COLUMN statements.gold IS 'The document is part of a random sample.';
COMMENT ON COLUMN statements.picked IS 'The document was picked for being hard.';
COMMENT ON COLUMN statements.asked IS 'It answers a question of the review page or of audit.';
COMMENT ON COLUMN statements.copied IS 'It was made about another document with the same text.';
COMMENT ON COLUMN statements.decision IS 'A reviewer''s: its number in the journal.';
COMMENT ON COLUMN statements.undoes IS 'The decision that it takes back.';
COMMENT ON COLUMN statements.reviewer IS 'The name that the reviewer gave, if any.';
COMMENT ON COLUMN statements.kind IS
'A reviewer''s: labels, unfiled, next or gold. A machine''s: answer, if classify gave it.';
COMMENT ON COLUMN statements.old_labels IS 'The labels that the reviewer saw.';
COMMENT ON COLUMN statements.seen IS 'The SHA-256 of the text that the reviewer saw.';
COMMENT ON COLUMN statements.lapsed IS 'Why it does not count, if it does not.';

CREATE TABLE standings (
    document VARCHAR NOT NULL,
    digest UBIGINT NOT NULL,
    labels VARCHAR[] NOT NULL,
    lost STRUCT(
        category VARCHAR, name VARCHAR, options VARCHAR[], complete BOOLEAN, suggestion VARCHAR
    )[] NOT NULL,
    author VARCHAR,
    turn INTEGER,
    gold BOOLEAN NOT NULL,
    picked BOOLEAN NOT NULL,
    asked BOOLEAN NOT NULL,
    copied BOOLEAN NOT NULL,
    supplier VARCHAR,
    queue VARCHAR
);
COMMENT ON TABLE standings IS 'For each document, gold or not, the statement that holds.';
COMMENT ON COLUMN standings.document IS 'The document''s id.';
COMMENT ON COLUMN standings.digest IS 'The text_digest of its present text.';
COMMENT ON COLUMN standings.labels IS 'Its labels.';
COMMENT ON COLUMN standings.lost IS 'The labels that a revision took away.';
COMMENT ON COLUMN standings.author IS
'source, reviewer or machine. NULL if nobody has labelled it.';
COMMENT ON COLUMN standings.turn IS 'The turn of that statement.';
COMMENT ON COLUMN standings.gold IS 'It belongs to the gold sample.';
COMMENT ON COLUMN standings.picked IS 'A person first labelled it because it was hard.';
COMMENT ON COLUMN standings.asked IS 'A person who was asked about it gave these labels.';
COMMENT ON COLUMN standings.copied IS 'It took them from another document with the same text.';
COMMENT ON COLUMN standings.supplier IS
'The kind of export whose --sync may delete it: labelled, unlabelled, gold, machine or NULL.';
COMMENT ON COLUMN standings.queue IS 'Why classify --queue took it: unanswered or drawn.';

CREATE TABLE editions (
    run INTEGER NOT NULL,
    parent INTEGER NOT NULL,
    forward JSON,
    back JSON
);
COMMENT ON TABLE editions IS 'Each change to what category ids mean, even one that was undone.';
COMMENT ON COLUMN editions.run IS 'The run that made it. The first edition is 0, and has no row.';
COMMENT ON COLUMN editions.parent IS 'The edition that it was made from.';
COMMENT ON COLUMN editions.forward IS 'What became of the parent''s ids. NULL if it is not known.';
COMMENT ON COLUMN editions.back IS 'What its own ids were in the parent.';

CREATE TABLE taken_in (
    entry INTEGER NOT NULL,
    batch INTEGER NOT NULL
);
COMMENT ON TABLE taken_in IS 'How much of the journal is in this database. It has one row at most.';
COMMENT ON COLUMN taken_in.entry IS 'The number of the last decision or undo.';
COMMENT ON COLUMN taken_in.batch IS 'The number of the last batch of queued documents.';
