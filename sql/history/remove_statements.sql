-- Remove the statements about the documents whose histories are written anew.
DELETE FROM statements WHERE document IN (SELECT changed.document FROM changed);
