-- A place for the standings that come from the journal.
CREATE TEMPORARY TABLE waiting_standings AS SELECT * FROM standings WHERE FALSE;
