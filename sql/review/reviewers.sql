-- The names under which decisions were made or undone.
SELECT DISTINCT reviewer FROM statements WHERE reviewer IS NOT NULL ORDER BY reviewer;
