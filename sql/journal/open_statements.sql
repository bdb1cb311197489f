-- A place for the statements that come from the journal.
CREATE TEMPORARY TABLE waiting_statements AS SELECT * FROM statements WHERE FALSE;
