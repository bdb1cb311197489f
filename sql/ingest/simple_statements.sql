-- Begin the history of the documents that had none.
INSERT INTO statements BY NAME
SELECT
    document, digest, turn, $made AS made, author, labels, lost, $edition AS edition, $run AS run,
    gold, picked, asked, copied
FROM outcomes
WHERE author IS NOT NULL AND document IN (SELECT news.id FROM news WHERE news.simple);
