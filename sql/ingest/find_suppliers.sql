-- The stored documents that pass to another kind of export, whose --sync may then delete them. One
-- that came by the queue, or that a reviewer was the first person to label, passes only to a --sync
-- export of people's labels. Until then it belongs to none.
CREATE OR REPLACE TEMPORARY TABLE suppliers AS
SELECT
    incoming.id,
    CASE
        WHEN $kind = 'unlabelled' THEN standings.supplier
        WHEN $kind = 'machine' THEN if(standings.supplier = 'unlabelled', $kind, standings.supplier)
        WHEN $sync THEN $kind
        WHEN standings.supplier IN ('labelled', 'gold') THEN $kind
        WHEN standings.supplier IS NULL OR standings.asked OR incoming.origin = 'audit' THEN NULL
        ELSE $kind
    END AS new_supplier
FROM incoming
INNER JOIN standings ON incoming.id = standings.document AND incoming.digest = standings.digest
WHERE
    (incoming.history IS NULL OR ($sync AND incoming.author IS NOT NULL))
    AND new_supplier IS DISTINCT FROM standings.supplier;
