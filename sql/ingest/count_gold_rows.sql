-- How many incoming rows have the id of a gold document.
SELECT count(*) FROM incoming WHERE id IN (SELECT gold.id FROM gold);
