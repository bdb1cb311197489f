-- The standings of the documents in a store of format 1 or 2.
SELECT
    document, digest, labels, lost,
    CASE WHEN decided THEN 'reviewer' WHEN len(labels) > 0 OR len(lost) > 0 THEN 'source' END
        AS author,
    if(author IS NULL, NULL, turn) AS turn, gold, FALSE AS picked, decided AS asked,
    FALSE AS copied,
    CASE
        WHEN author IS NULL OR first_kind IN ('next', 'gold') THEN 'unlabelled'
        WHEN gold THEN 'gold'
        ELSE 'labelled'
    END AS supplier,
    NULL AS queue
FROM old_history
WHERE decision IS NULL;
