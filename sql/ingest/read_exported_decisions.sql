-- The exported histories that are to be restored, and may have decisions in them.
SELECT id, history FROM news
WHERE contains(history, '"decision"') AND id NOT IN (SELECT statements.document FROM statements);
