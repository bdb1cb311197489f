-- A place for the standings that come from the journal.
CREATE TEMPORARY TABLE waiting_standings AS SELECT * FROM standings LIMIT 0;  -- noqa: AM04
