-- A place for the rows being ingested. `source` and `line` say where each came from, and `hashed`
-- that it came with no id. `author` is NULL if it has no labels to give. `origin` says which of
-- cosimdb's commands wrote it, if any did, and `history` is the one that `export` wrote with it.
CREATE OR REPLACE TEMPORARY TABLE incoming (
    id VARCHAR, text VARCHAR, labels VARCHAR[], fields VARCHAR, metadata VARCHAR, source INTEGER,
    line INTEGER, hashed BOOLEAN, digest UBIGINT, author VARCHAR, origin VARCHAR, history VARCHAR
);
