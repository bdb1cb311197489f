-- An ordinary row does not change a gold document.
DELETE FROM incoming WHERE id IN (SELECT standings.document FROM standings WHERE standings.gold);
