-- Hide the stored standings behind a view in which the journal's take their place.
CREATE OR REPLACE TEMPORARY VIEW standings AS
SELECT * FROM cosimdb.main.standings
WHERE document NOT IN (SELECT waiting_standings.document FROM waiting_standings)
UNION ALL
SELECT * FROM waiting_standings;
