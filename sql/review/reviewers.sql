-- The names under which decisions were made or undone.
SELECT DISTINCT reviewer FROM label_history WHERE reviewer IS NOT NULL ORDER BY reviewer;
