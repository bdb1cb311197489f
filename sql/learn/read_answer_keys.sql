-- The documents stored after a key whose labels came as they stood in a file that `classify` wrote.
SELECT documents.key
FROM statements
INNER JOIN standings
    ON statements.document = standings.document AND statements.turn = standings.turn
INNER JOIN documents ON statements.document = documents.id
WHERE statements.kind = 'answer' AND documents.key > $key;  -- noqa: RF02
