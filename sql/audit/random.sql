-- The documents that were drawn for the gold sample and have yet to be checked, in a fixed random
-- order. One that has got a label in another way stays, or the sample would lose its hard cases.
-- The labels are NULL, since an empty list would say that no category fits.
SELECT id, text, NULL::VARCHAR[] AS labels
FROM all_documents
WHERE queue = 'drawn' AND NOT gold
ORDER BY draw(id)
LIMIT $top;
