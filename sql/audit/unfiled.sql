-- Documents that wait for a new category. `ingest` ignores the audit_ columns.
SELECT
    documents.id, documents.text, documents.labels, unfiled.old_category AS audit_old_category,
    unfiled.options AS audit_options, unfiled.suggestion AS audit_suggestion,
    categories.name AS audit_suggested_name
FROM unfiled
INNER JOIN documents ON unfiled.document = documents.id
LEFT JOIN categories ON unfiled.suggestion = categories.id
WHERE documents.id NOT IN (SELECT decided_documents.id FROM decided_documents)
ORDER BY unfiled.old_category, documents.id
LIMIT $top;
