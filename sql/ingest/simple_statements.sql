-- Begin the history of the documents that had none.
INSERT INTO statements BY NAME
SELECT
    outcomes.* EXCLUDE (supplier, queue),  -- noqa: RF02
    news.kind, $made AS made, $edition AS edition, $run AS run
FROM outcomes
INNER JOIN news ON outcomes.document = news.id
WHERE news.simple AND outcomes.author IS NOT NULL;
