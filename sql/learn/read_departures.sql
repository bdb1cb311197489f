-- The learnt versions that the model has yet to forget.
SELECT key FROM superseded;
