-- Note which kind of export each document now belongs to.
UPDATE standings SET supplier = suppliers.new_supplier
FROM suppliers
WHERE standings.document = suppliers.id;
