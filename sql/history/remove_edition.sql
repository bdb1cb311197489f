-- Remove an edition of the taxonomy, to write it again.
DELETE FROM editions WHERE run = $run;
