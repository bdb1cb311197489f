-- Bring each category's number of documents up to date.
UPDATE categories SET documents = counted.documents
FROM (
    SELECT listed.id, count(labels.category) AS documents
    FROM categories AS listed
    LEFT JOIN labels ON listed.id = labels.category
    GROUP BY listed.id
) AS counted
WHERE categories.id = counted.id AND categories.documents IS DISTINCT FROM counted.documents;
