-- Documents that wait for a new category: a row for each label that one has lost. `ingest` stores
-- none of the audit_ columns.
SELECT
    waiting.id, waiting.text, waiting.labels, unfiled.old_category AS audit_old_category,
    unfiled.options AS audit_options, unfiled.suggestion AS audit_suggestion,
    categories.name AS audit_suggested_name, unfiled.old_name AS audit_old_name
FROM unfiled
INNER JOIN all_documents AS waiting ON unfiled.document = waiting.id
LEFT JOIN categories ON unfiled.suggestion = categories.id
ORDER BY unfiled.old_category, waiting.id
LIMIT $top;
