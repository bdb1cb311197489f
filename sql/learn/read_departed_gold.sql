-- The learnt versions of the documents that have become gold since the last retrain.
SELECT superseded.key
FROM superseded
INNER JOIN gold ON superseded.id = gold.id;
