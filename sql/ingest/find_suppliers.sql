-- The stored documents that pass to another kind of export, whose --sync may then delete them. One
-- that came by the queue, or that a reviewer was the first person to label, passes only to a --sync
-- export of people's labels. Until then it belongs to none.
CREATE OR REPLACE TEMPORARY TABLE suppliers AS
SELECT
    incoming.id,
    CASE
        -- These rows say nothing of where a document belongs.
        WHEN $kind = 'unlabelled' OR (standings.gold AND $kind != 'gold') THEN standings.supplier
        -- A full export of people's labels owns all that it lists.
        WHEN $sync AND $kind != 'machine' THEN $kind
        -- A machine takes over only from an inbox.
        WHEN incoming.author = 'machine'
            THEN if(standings.supplier = 'unlabelled', 'machine', standings.supplier)
        -- The source knew it already.
        WHEN standings.supplier IN ('labelled', 'gold') THEN $kind
        -- It came by the queue, or a reviewer was first, on the page or in one of cosimdb's files.
        WHEN standings.supplier IS NULL OR standings.asked THEN NULL
        WHEN incoming.origin IN ('audit', 'classify') THEN NULL
        ELSE $kind
    END AS new_supplier
FROM incoming
INNER JOIN standings ON incoming.id = standings.document AND incoming.digest = standings.digest
WHERE
    (incoming.history IS NULL OR ($sync AND incoming.author IS NOT NULL))
    AND new_supplier IS DISTINCT FROM standings.supplier;
