-- The unlabelled texts that a label would teach most, then those that came since the last retrain.
-- `ingest` stores none of the audit_ columns.
SELECT
    waiting.id, waiting.text, []::VARCHAR[] AS labels, waiting.guess AS audit_suggestion,
    waiting.guess_name AS audit_suggested_name,
    round(waiting.probability::DOUBLE, 3) AS audit_probability
FROM next_places
INNER JOIN unlabelled_documents AS waiting ON next_places.id = waiting.id
ORDER BY next_places.place
LIMIT $top;
