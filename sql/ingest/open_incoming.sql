-- A place for the rows being ingested. `source` and `line` say where each came from, and `hashed`
-- that it came with no id.
CREATE OR REPLACE TEMPORARY TABLE incoming (
    id VARCHAR, text VARCHAR, labels VARCHAR[], fields VARCHAR, metadata VARCHAR, source INTEGER,
    line INTEGER, hashed BOOLEAN
);
