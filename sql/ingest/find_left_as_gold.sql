-- The ordinary rows that have the id of a gold document, which they do not change.
CREATE OR REPLACE TEMPORARY TABLE left_as_gold AS
SELECT id FROM incoming
WHERE $kind != 'gold' AND id IN (SELECT standings.document FROM standings WHERE standings.gold);
