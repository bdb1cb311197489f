-- The number of every decision and undo in the history.
SELECT DISTINCT decision FROM statements WHERE decision IS NOT NULL;
