-- For the labelled and the gold documents, how many there are and how many lose something. Filing
-- one that a revision left waiting is no loss.
SELECT
    stored.kind, count(*) AS documents,
    count(*) FILTER (changes.change = 'deleted') AS deleted,
    count(*) FILTER (changes.change = 'replaced') AS replaced,
    count(*) FILTER (
        changes.change = 'relabelled' AND stored.id NOT IN (SELECT unfiled.document FROM unfiled)
    ) AS relabelled,
    count(*) FILTER (changes.change = 'made_gold') AS made_gold
FROM stored
LEFT JOIN changes ON stored.id = changes.id
WHERE stored.kind != 'unlabelled'
GROUP BY stored.kind
ORDER BY stored.kind;
