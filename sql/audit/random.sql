-- The documents that were drawn for the gold sample and that no person has labelled, in a fixed
-- random order. Their labels are NULL, since an empty list would say that no category fits.
SELECT id, text, NULL::VARCHAR[] AS labels
FROM all_documents
WHERE queue = 'drawn' AND coalesce(author, 'machine') = 'machine'
ORDER BY draw(id)
LIMIT $top;
