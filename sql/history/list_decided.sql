-- The documents that a reviewer has decided.
SELECT DISTINCT document FROM statements WHERE decision IS NOT NULL;
