-- The documents that have a decision of the given number, which may be an undo.
SELECT document FROM statements WHERE decision = $number;
