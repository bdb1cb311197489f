-- A repeatable sample of the stored documents of one kind that get another text, and their number.
SELECT
    changes.id, stored.text AS old_text, incoming.text,
    stored.labels = incoming.labels AND len(stored.labels) > 0 AS same_labels,
    count(*) OVER () AS total
FROM changes
INNER JOIN stored ON changes.id = stored.id
INNER JOIN incoming ON changes.id = incoming.id
WHERE changes.change = 'replaced' AND stored.kind = $kind
ORDER BY hash(changes.id)
LIMIT $most;
