-- The stored documents that pass to another kind of export, whose --sync may then delete them. One
-- that came by the queue, or that a reviewer was the first person to label, passes only to a --sync
-- export of people's labels. Until then it belongs to none.
CREATE OR REPLACE TEMPORARY TABLE suppliers AS
SELECT
    incoming.id,
    CASE
        WHEN $kind = 'unlabelled' OR (standings.gold AND $kind != 'gold') THEN standings.supplier
        WHEN $sync AND $kind != 'machine' THEN $kind
        WHEN incoming.author = 'machine'
            THEN if(standings.supplier = 'unlabelled', 'machine', standings.supplier)
        WHEN standings.supplier IN ('labelled', 'gold') THEN $kind
        WHEN standings.supplier IS NULL OR standings.asked THEN NULL
        WHEN incoming.origin IN ('audit', 'classify') THEN NULL
        ELSE $kind
    END AS new_supplier
FROM incoming
INNER JOIN standings ON incoming.id = standings.document AND incoming.digest = standings.digest
WHERE
    (incoming.history IS NULL OR ($sync AND incoming.author IS NOT NULL))
    AND new_supplier IS DISTINCT FROM standings.supplier;
