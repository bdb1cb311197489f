-- The ordinary rows that have the id of a gold document, which they do not change. A row from
-- `audit` may refile one that has lost a label, and it stays gold.
CREATE OR REPLACE TEMPORARY TABLE left_as_gold AS
SELECT incoming.id
FROM incoming
INNER JOIN standings ON incoming.id = standings.document
WHERE
    $kind != 'gold' AND standings.gold AND NOT (
        incoming.origin IS NOT DISTINCT FROM 'audit' AND incoming.author = 'source'
        AND incoming.digest = standings.digest AND len(standings.lost) > 0
    );
