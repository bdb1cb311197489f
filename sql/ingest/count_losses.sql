-- For each kind of document that has labels, how many there are and how many lose something. A
-- machine's label is no loss, nor is one that was copied, nor filing what a revision left waiting.
SELECT
    stored.kind, count(*) AS documents,
    count(*) FILTER (changes.change = 'deleted') AS deleted,
    count(*) FILTER (changes.change = 'replaced') AS replaced,
    count(*) FILTER (
        changes.change = 'relabelled' AND stored.author != 'machine' AND NOT stored.copied
        AND len(stored.lost) = 0
    ) AS relabelled,
    count(*) FILTER (changes.change = 'made_gold') AS made_gold
FROM stored
LEFT JOIN changes ON stored.id = changes.id
WHERE stored.kind != 'unlabelled'
GROUP BY stored.kind
ORDER BY stored.kind;
