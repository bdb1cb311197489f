-- Keep the learnt versions that are about to go, so that the next retrain can subtract them.
INSERT INTO superseded
SELECT id, text, labels, key FROM documents
WHERE
    key <= $learnt_key AND len(labels) > 0
    AND key IN (SELECT changes.key FROM changes WHERE changes.change != 'annotated');
