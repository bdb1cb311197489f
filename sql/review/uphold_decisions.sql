-- A source that still has the labels which a reviewer replaced does not bring them back.
UPDATE incoming SET labels = documents.labels
FROM documents
INNER JOIN decided_documents AS decided ON documents.id = decided.id
WHERE
    incoming.id = documents.id AND incoming.text = documents.text
    AND incoming.labels != documents.labels AND list_contains(decided.replaced, incoming.labels);
