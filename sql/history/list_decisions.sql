-- The number of every decision and undo in the history, with when and on which text it was made.
SELECT DISTINCT decision, made, digest FROM statements WHERE decision IS NOT NULL;
