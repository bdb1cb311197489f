-- The applied entries on one document, or the one with a given number.
SELECT
    id, strftime(decided, '%Y-%m-%dT%H:%M:%SZ') AS decided, reviewer, document, digest, generation,
    kind, old_labels, labels, undoes
FROM decision_log
WHERE run IS NOT NULL AND lapsed IS NULL AND (document = $document OR id = $id)
ORDER BY id;
