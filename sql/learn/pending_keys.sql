-- The versions that the model has yet to learn, and those that it has yet to forget.
SELECT key, key > $learnt_key AS arrived FROM documents WHERE key > $learnt_key AND len(labels) > 0
UNION ALL
SELECT key, FALSE AS arrived FROM superseded WHERE len(labels) > 0;
