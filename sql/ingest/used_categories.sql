-- Those of the given categories that a document or a gold document is filed in.
SELECT DISTINCT category FROM (
    SELECT unnest(labels) AS category FROM documents
    UNION ALL
    SELECT unnest(labels) AS category FROM gold
)
WHERE category IN (SELECT unnest($categories::VARCHAR[]));
