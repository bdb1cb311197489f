-- Unlabelled documents in a fixed random order, for the gold sample.
SELECT id, text, []::VARCHAR[] AS labels
FROM unlabelled_documents
WHERE id NOT IN (SELECT decided_documents.id FROM decided_documents)
ORDER BY draw
LIMIT $top;
