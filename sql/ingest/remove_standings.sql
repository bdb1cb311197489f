-- Remove the standings of the documents that get a new one.
DELETE FROM standings WHERE document IN (SELECT outcomes.document FROM outcomes);
