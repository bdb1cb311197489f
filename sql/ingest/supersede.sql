-- Keep the learnt versions that are about to go, so that the next retrain can subtract them.
INSERT INTO superseded BY NAME
SELECT id, text, labels, key, fields FROM documents
WHERE
    key <= $learnt_key
    AND key IN (SELECT changes.key FROM changes WHERE changes.change != 'annotated');
