-- Remove the incoming rows that bring no document to store.
DELETE FROM incoming WHERE origin = 'absent' OR id IN (SELECT left_as_gold.id FROM left_as_gold);
