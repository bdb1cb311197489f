-- Remove the standings of the queued documents that a decision has changed.
DELETE FROM waiting_standings WHERE document IN (SELECT changed.document FROM changed);
