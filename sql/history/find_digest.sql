-- The digest of a document's text, if that is still the one with the given SHA-256.
SELECT digest FROM all_documents WHERE id = $id AND sha256(text) = $seen;
