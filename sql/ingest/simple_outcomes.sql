-- A document with no history stands as its row has it, just as `History.standing` would find.
INSERT INTO outcomes BY NAME
SELECT
    id AS document, digest, labels, [] AS lost, author, if(author IS NULL, NULL, $turn) AS turn,
    $gold AS gold, picked AND by_person AND NOT $gold AS picked, asked AND by_person AS asked,
    FALSE AS copied, supplier, queue
FROM news
WHERE simple;
