-- Store the new standings.
INSERT INTO standings SELECT * FROM outcomes;
