-- The statements about the wanted documents.
SELECT * FROM statements WHERE document IN (SELECT wanted.id FROM wanted);
