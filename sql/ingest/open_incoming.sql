-- A place for the rows being ingested. `source` and `line` say where each came from.
CREATE OR REPLACE TEMPORARY TABLE incoming (
    id VARCHAR, text VARCHAR, labels VARCHAR[], metadata VARCHAR, source INTEGER, line INTEGER
);
