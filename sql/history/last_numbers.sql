-- The last turn, and the highest number of a decision.
SELECT coalesce(max(turn), 0) AS turn, coalesce(max(decision), 0) AS decision FROM statements;
