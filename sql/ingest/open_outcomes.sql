-- A place for the new standings of documents.
CREATE OR REPLACE TEMPORARY TABLE outcomes AS SELECT * FROM standings WHERE FALSE;
