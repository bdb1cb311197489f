-- What the model finds wrong with the labels.
CREATE TABLE verdicts (
    key INTEGER NOT NULL,
    category VARCHAR NOT NULL,
    probability FLOAT NOT NULL,
    label_probability FLOAT NOT NULL
);
COMMENT ON TABLE verdicts IS 'What the model made of each document, left out, when it was learnt.';
COMMENT ON COLUMN verdicts.key IS 'The document version''s number.';
COMMENT ON COLUMN verdicts.category IS 'The first answer.';
COMMENT ON COLUMN verdicts.probability IS 'Its probability.';
COMMENT ON COLUMN verdicts.label_probability IS 'That of the document''s likeliest label.';

CREATE VIEW disputed_labels AS
SELECT
    documents.id, documents.text, documents.labels, verdicts.category AS suggestion,
    verdicts.probability, verdicts.label_probability,
    verdicts.probability / (1 + 100 * verdicts.label_probability) AS doubt
FROM documents
INNER JOIN verdicts ON documents.key = verdicts.key
WHERE NOT list_contains(documents.labels, verdicts.category);
COMMENT ON VIEW disputed_labels IS
'Documents whose first answer, left out, is none of their labels.';
COMMENT ON COLUMN disputed_labels.id IS 'The document''s id.';
COMMENT ON COLUMN disputed_labels.text IS 'Its text.';
COMMENT ON COLUMN disputed_labels.labels IS 'Its labels.';
COMMENT ON COLUMN disputed_labels.suggestion IS 'The category that the model prefers.';
COMMENT ON COLUMN disputed_labels.probability IS 'The suggestion''s probability.';
COMMENT ON COLUMN disputed_labels.label_probability IS 'That of the likeliest label.';
COMMENT ON COLUMN disputed_labels.doubt IS
'Near 1 when the suggestion is sure and the labels have no support.';

CREATE VIEW conflicting_labels AS
SELECT id, text, labels, min(id) OVER same_text AS first_id
FROM documents
WHERE len(labels) > 0
WINDOW same_text AS (PARTITION BY hash(trim(regexp_replace(lower(text), '\s+', ' ', 'g'))))
QUALIFY min(labels) OVER same_text != max(labels) OVER same_text;
COMMENT ON VIEW conflicting_labels IS
'Documents with the same text, but for case and spacing, and other labels.';
COMMENT ON COLUMN conflicting_labels.id IS 'The document''s id.';
COMMENT ON COLUMN conflicting_labels.text IS 'Its text.';
COMMENT ON COLUMN conflicting_labels.labels IS 'Its labels.';
COMMENT ON COLUMN conflicting_labels.first_id IS 'The first id among the documents with this text.';

CREATE VIEW confused_categories AS
SELECT category, suggestion AS mistaken_for, count(*) AS documents
FROM (SELECT unnest(labels) AS category, suggestion FROM disputed_labels)
GROUP BY category, suggestion
HAVING count(*) > 1;
COMMENT ON VIEW confused_categories IS 'Pairs of categories that the model takes for each other.';
COMMENT ON COLUMN confused_categories.category IS 'The label.';
COMMENT ON COLUMN confused_categories.mistaken_for IS 'The first answer.';
COMMENT ON COLUMN confused_categories.documents IS 'How many documents went that way.';

CREATE VIEW thin_categories AS
WITH filed AS (
    SELECT
        unnest(documents.labels) AS category,
        list_contains(documents.labels, verdicts.category)::INTEGER AS hit
    FROM documents
    LEFT JOIN verdicts ON documents.key = verdicts.key
)

SELECT
    categories.id AS category, categories.name, count(filed.category) AS documents,
    avg(filed.hit) AS accuracy
FROM categories
LEFT JOIN filed ON categories.id = filed.category
WHERE filed.category IS NOT NULL OR categories.id NOT IN (SELECT edges.parent FROM edges)
GROUP BY categories.id, categories.name
HAVING count(filed.category) < 5 OR (count(filed.category) < 20 AND avg(filed.hit) < 0.5);
COMMENT ON VIEW thin_categories IS
'Possible answers that need more examples: under 5, or under 20 and mostly missed.';
COMMENT ON COLUMN thin_categories.category IS 'The category''s id.';
COMMENT ON COLUMN thin_categories.name IS 'Its name.';
COMMENT ON COLUMN thin_categories.documents IS 'Its own documents.';
COMMENT ON COLUMN thin_categories.accuracy IS
'The share of them that get a right first answer when left out.';
