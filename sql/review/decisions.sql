-- The latest decisions, each with its document's text if that is still the one that was seen.
WITH latest AS (SELECT * FROM decisions ORDER BY id DESC LIMIT $top),

stored AS (
    SELECT id, text FROM documents
    UNION ALL
    SELECT id, text FROM gold
)

SELECT
    latest.id, strftime(latest.decided, '%Y-%m-%dT%H:%M:%SZ') AS decided, latest.reviewer,
    latest.document, if(sha256(stored.text) = latest.digest, stored.text, NULL) AS text,
    latest.kind, latest.old_labels, latest.old_names, latest.labels, latest.names, latest.state,
    latest.reason
FROM latest
LEFT JOIN stored ON latest.document = stored.id
ORDER BY latest.id DESC;
