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

-- Read back from a text's latest copy. The first labels to lead all others together by 8 copies are
-- the present practice, which began where their lead is greatest. This is a sequential test: labels
-- that steadily have 30% of the copies pass it once in 900 texts, and those with 40% once in 25.
CREATE VIEW outdated_copies AS
WITH repeated AS (
    SELECT digest FROM standings
    WHERE author != 'machine' AND NOT copied AND NOT gold
    GROUP BY digest
    HAVING count(*) > 8 AND min(turn) < max(turn)
),

stored AS (
    SELECT id, fields FROM documents
    UNION ALL
    SELECT id, fields FROM gold
),

copies AS MATERIALIZED (
    SELECT
        stored.id, standings.digest, coalesce(stored.fields::VARCHAR, '') AS fields,
        standings.labels, standings.turn,
        standings.author != 'machine' AND NOT standings.copied AND NOT standings.gold AS votes
    FROM standings
    INNER JOIN stored ON standings.document = stored.id
    WHERE
        standings.digest IN (SELECT repeated.digest FROM repeated)
        AND (len(standings.labels) > 0 OR len(standings.lost) = 0)
),

leads AS (
    SELECT
        digest, fields, labels, turn, min(turn) OVER (PARTITION BY digest, fields) AS first_turn,
        2 * sum(count(*)) OVER (PARTITION BY digest, fields, labels ORDER BY turn DESC)
        - sum(count(*)) OVER (PARTITION BY digest, fields ORDER BY turn DESC) AS margin
    FROM copies
    WHERE votes
    GROUP BY digest, fields, labels, turn
),

practices AS (
    SELECT
        digest, fields, first_turn, max(turn) AS reached,
        arg_max(turn, [margin, -turn]) AS began
    FROM leads
    WHERE margin >= 8
    GROUP BY digest, fields, labels, first_turn
    QUALIFY reached = max(reached) OVER (PARTITION BY digest, fields)
)

SELECT copies.id
FROM copies
INNER JOIN practices ON copies.digest = practices.digest AND copies.fields = practices.fields
WHERE practices.first_turn < practices.began AND copies.turn < practices.began;
COMMENT ON VIEW outdated_copies IS
'Documents, gold or not, that were labelled before the practice for their text changed.';
COMMENT ON COLUMN outdated_copies.id IS 'The document''s id.';

CREATE VIEW contested_copies AS
WITH contested AS (
    SELECT digest FROM standings
    WHERE author IS NOT NULL
    GROUP BY digest
    HAVING min(hash(labels)) < max(hash(labels))
),

stored AS (
    SELECT id, text, fields FROM documents
    UNION ALL
    SELECT id, text, fields FROM gold
),

copies AS MATERIALIZED (
    SELECT
        stored.id, standings.labels, standings.gold,
        hash(standings.digest, stored.fields::VARCHAR) AS content,
        outdated_copies.id IS NOT NULL AS outdated,
        standings.author != 'machine' AND NOT standings.copied AND NOT outdated AS votes
    FROM standings
    INNER JOIN stored ON standings.document = stored.id
    LEFT JOIN outdated_copies ON standings.document = outdated_copies.id
    WHERE
        standings.digest IN (SELECT contested.digest FROM contested)
        AND standings.author IS NOT NULL AND regexp_matches(stored.text, '\S')
        AND (len(standings.labels) > 0 OR len(standings.lost) = 0)
),

tallies AS (
    SELECT content, gold, labels, count(*) AS documents
    FROM copies
    WHERE votes
    GROUP BY content, gold, labels
),

winners AS MATERIALIZED (
    SELECT
        content, gold,
        CASE
            WHEN coalesce(list_reverse_sort(list(documents))[2], 0) < max(documents)
                THEN arg_max(labels, documents)
        END AS labels
    FROM tallies
    GROUP BY content, gold
),

texts AS (
    SELECT
        content, min(id) AS first_id, count(*)::INTEGER AS copies,
        count(DISTINCT labels) > 1 AND bool_or(votes) AS conflicting
    FROM copies
    WHERE NOT gold
    GROUP BY content
)

SELECT
    copies.id, texts.first_id, texts.copies, texts.conflicting, copies.outdated,
    usual.labels AS usual_labels, checked.labels AS gold_labels
FROM copies
INNER JOIN texts ON copies.content = texts.content
LEFT JOIN winners AS usual ON copies.content = usual.content AND NOT usual.gold
LEFT JOIN winners AS checked ON copies.content = checked.content AND checked.gold
WHERE
    NOT copies.gold AND len(copies.labels) > 0
    AND (texts.conflicting OR checked.labels IS NOT NULL);
COMMENT ON VIEW contested_copies IS
'Labelled documents whose text is not labelled alike everywhere, in the store or the gold sample.';
COMMENT ON COLUMN contested_copies.id IS 'The document''s id.';
COMMENT ON COLUMN contested_copies.first_id IS 'The first id among the documents with this text.';
COMMENT ON COLUMN contested_copies.copies IS 'How many documents have this text, gold ones aside.';
COMMENT ON COLUMN contested_copies.conflicting IS 'Those disagree, and a person labelled one.';
COMMENT ON COLUMN contested_copies.outdated IS 'It was labelled before the practice changed.';
COMMENT ON COLUMN contested_copies.usual_labels IS
'The commonest labels that people gave them under the present practice. NULL in a tie.';
COMMENT ON COLUMN contested_copies.gold_labels IS 'The same, of the copies in the gold sample.';

CREATE VIEW conflicting_labels AS
SELECT
    documents.id, documents.text, documents.labels, contested.first_id,
    names_of(documents.labels) AS names, contested.copies, contested.usual_labels,
    names_of(contested.usual_labels) AS usual_names
FROM contested_copies AS contested
INNER JOIN documents ON contested.id = documents.id
WHERE contested.conflicting AND documents.labels IS DISTINCT FROM contested.usual_labels;
COMMENT ON VIEW conflicting_labels IS
'The odd ones among copies: documents with the same fields and text, but for case and spacing.';
COMMENT ON COLUMN conflicting_labels.id IS 'The document''s id.';
COMMENT ON COLUMN conflicting_labels.text IS 'Its text.';
COMMENT ON COLUMN conflicting_labels.labels IS 'Its labels.';
COMMENT ON COLUMN conflicting_labels.first_id IS 'The first id among the documents with this text.';
COMMENT ON COLUMN conflicting_labels.names IS 'The names of its labels.';
COMMENT ON COLUMN conflicting_labels.copies IS 'How many documents have this text.';
COMMENT ON COLUMN conflicting_labels.usual_labels IS
'The commonest labels under the present practice. NULL in a tie, when all the copies are listed.';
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
WHERE categories.id IN (SELECT possible_answers.category FROM possible_answers)
GROUP BY categories.id, categories.name
HAVING count(filed.category) < 5 OR (count(filed.category) < 20 AND avg(filed.hit) < 0.5);
COMMENT ON VIEW thin_categories IS
'Possible answers that need more examples: under 5, or under 20 and mostly missed.';
COMMENT ON COLUMN thin_categories.category IS 'The category''s id.';
COMMENT ON COLUMN thin_categories.name IS 'Its name.';
COMMENT ON COLUMN thin_categories.documents IS 'Its own documents.';
COMMENT ON COLUMN thin_categories.accuracy IS
'The share of them that get a right first answer when left out.';
