-- A place for the new standings of documents.
CREATE OR REPLACE TEMPORARY TABLE outcomes AS SELECT * FROM standings LIMIT 0;  -- noqa: AM04
