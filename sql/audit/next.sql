-- The unlabelled documents that a label would teach most, then those that came since the last
-- retrain. A random twentieth comes last, so that a gold sample can still be drawn from documents
-- that nobody has picked over. `ingest` ignores the audit_ columns.
SELECT
    id, text, []::VARCHAR[] AS labels, guess AS audit_suggestion,
    guess_name AS audit_suggested_name, round(probability::DOUBLE, 3) AS audit_probability
FROM unlabelled_documents
WHERE id NOT IN (SELECT decided_documents.id FROM decided_documents)
ORDER BY priority IS NULL, draw < 0.05, priority DESC, draw DESC
LIMIT $top;
