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

-- The names of a list of categories, in the order of their ids.
CREATE MACRO names_of(ids) AS (  -- noqa: CP05
    SELECT coalesce(list(coalesce(listed.name, wanted.category) ORDER BY wanted.category), [])
    FROM (SELECT unnest(ids) AS category) AS wanted
    LEFT JOIN categories AS listed ON wanted.category = listed.id
);

CREATE VIEW disputed_labels AS
SELECT
    documents.id, documents.text, documents.labels, verdicts.category AS suggestion,
    verdicts.probability, verdicts.label_probability,
    verdicts.probability / (1 + 100 * verdicts.label_probability) AS doubt,
    names_of(documents.labels) AS names, categories.name AS suggestion_name
FROM documents
INNER JOIN verdicts ON documents.key = verdicts.key
INNER JOIN categories ON verdicts.category = categories.id
WHERE len(documents.labels) > 0 AND NOT list_contains(documents.labels, verdicts.category);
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
COMMENT ON COLUMN disputed_labels.names IS 'The names of its labels.';
COMMENT ON COLUMN disputed_labels.suggestion_name IS 'The suggestion''s name.';

CREATE VIEW conflicting_labels AS
WITH copies AS MATERIALIZED (
    SELECT
        id, labels,
        hash(trim(regexp_replace(lower(text), '\s+', ' ', 'g')), fields::VARCHAR) AS content
    FROM documents
    WHERE len(labels) > 0 AND regexp_matches(text, '\S')
),

votes AS (
    SELECT content, labels, count(*) AS documents, min(id) AS first_id
    FROM copies
    WHERE content IN (SELECT twins.content FROM copies AS twins GROUP BY ALL HAVING count(*) > 1)
    GROUP BY content, labels
),

contests AS (
    SELECT
        content, min(first_id) AS first_id, sum(documents)::INTEGER AS copies,
        CASE
            WHEN list_reverse_sort(list(documents))[2] < max(documents)
                THEN arg_max(labels, documents)
        END AS usual_labels
    FROM votes
    GROUP BY content
    HAVING count(*) > 1
)

SELECT
    documents.id, documents.text, documents.labels, contests.first_id,
    names_of(documents.labels) AS names, contests.copies, contests.usual_labels,
    names_of(contests.usual_labels) AS usual_names
FROM copies
INNER JOIN contests ON copies.content = contests.content
INNER JOIN documents ON copies.id = documents.id
WHERE copies.labels IS DISTINCT FROM contests.usual_labels;
COMMENT ON VIEW conflicting_labels IS
'The odd ones among copies: documents with the same fields and text, but for case and spacing.';
COMMENT ON COLUMN conflicting_labels.id IS 'The document''s id.';
COMMENT ON COLUMN conflicting_labels.text IS 'Its text.';
COMMENT ON COLUMN conflicting_labels.labels IS 'Its labels.';
COMMENT ON COLUMN conflicting_labels.first_id IS 'The first id among the documents with this text.';
COMMENT ON COLUMN conflicting_labels.names IS 'The names of its labels.';
COMMENT ON COLUMN conflicting_labels.copies IS 'How many documents have this text.';
COMMENT ON COLUMN conflicting_labels.usual_labels IS
'Their commonest labels. NULL in a tie, when all the copies are listed.';
COMMENT ON COLUMN conflicting_labels.usual_names IS 'The names of those.';

CREATE VIEW confused_categories AS
SELECT category, suggestion AS mistaken_for, count(*) AS documents, name, mistaken_for_name
FROM (
    SELECT
        unnest(labels) AS category, unnest(names) AS name, suggestion,
        suggestion_name AS mistaken_for_name
    FROM disputed_labels
)
GROUP BY category, name, suggestion, mistaken_for_name
HAVING count(*) > 1;
COMMENT ON VIEW confused_categories IS 'Pairs of categories that the model takes for each other.';
COMMENT ON COLUMN confused_categories.category IS 'The label.';
COMMENT ON COLUMN confused_categories.mistaken_for IS 'The first answer.';
COMMENT ON COLUMN confused_categories.documents IS 'How many documents went that way.';
COMMENT ON COLUMN confused_categories.name IS 'The label''s name.';
COMMENT ON COLUMN confused_categories.mistaken_for_name IS 'The first answer''s name.';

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
