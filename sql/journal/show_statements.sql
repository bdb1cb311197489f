-- Hide the stored statements behind a view in which the journal's take their place.
CREATE TEMPORARY VIEW statements AS
SELECT * FROM cosimdb.main.statements
WHERE document NOT IN (SELECT waiting_statements.document FROM waiting_statements)
UNION ALL
SELECT * FROM waiting_statements;
