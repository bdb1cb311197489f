-- The statements of a store of format 1 or 2: the source's last word, and the decisions.
SELECT
    old_history.document, old_history.digest, old_history.source_turn AS turn,
    old_runs.finished AS made, 'source' AS author, old_history.source_labels AS labels,
    old_history.lost, 0 AS edition, old_history.run, old_history.gold, FALSE AS picked,
    FALSE AS asked, FALSE AS copied
FROM old_history
LEFT JOIN old_runs ON old_history.run = old_runs.id
WHERE
    old_history.decision IS NULL
    AND (len(old_history.source_labels) > 0 OR len(old_history.lost) > 0)
UNION ALL BY NAME
SELECT
    entry.document, old_history.digest, old_history.turn, entry.decided AS made,
    'reviewer' AS author, entry.labels, [] AS lost, 0 AS edition, entry.run,
    entry.kind = 'gold' AS gold, FALSE AS picked, TRUE AS asked, FALSE AS copied,
    entry.id AS decision, entry.undoes, entry.reviewer, entry.kind, entry.old_labels,
    entry.digest AS seen, entry.lapsed
FROM old_decision_log AS entry
INNER JOIN old_history ON entry.id = old_history.decision;
