-- When the model last changed; NULL if there is none.
SELECT strftime(max(finished), '%Y-%m-%dT%H:%M:%SZ') AS finished
FROM runs
WHERE command IN ('retrain', 'rollback');
