-- A document that was just decided no longer waits to be filed, even if its labels stay.
DELETE FROM unfiled
WHERE document IN (
    SELECT decisions.document FROM decisions
    WHERE decisions.id > $after AND decisions.state = 'applied'
);
