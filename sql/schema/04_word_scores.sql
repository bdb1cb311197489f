-- Word scores as of the last retrain, for leaves and inner categories alike.
CREATE TABLE settings (
    name VARCHAR NOT NULL,
    value VARCHAR NOT NULL
);
COMMENT ON TABLE settings IS 'The settings of the last retrain.';
COMMENT ON COLUMN settings.name IS 'The setting''s name.';
COMMENT ON COLUMN settings.value IS 'Its value.';

CREATE TABLE words (
    term INTEGER NOT NULL,
    word VARCHAR NOT NULL,
    documents INTEGER NOT NULL DEFAULT 0
);
COMMENT ON TABLE words IS 'The whole words that the model knows.';
COMMENT ON COLUMN words.term IS 'The word''s number in the model.';
COMMENT ON COLUMN words.word IS 'The word, normalised and case-folded.';
COMMENT ON COLUMN words.documents IS 'The labelled documents that have it.';

CREATE TABLE learnt_categories (
    number INTEGER NOT NULL,
    id VARCHAR NOT NULL,
    name VARCHAR,
    is_leaf BOOLEAN NOT NULL,
    documents_below INTEGER NOT NULL DEFAULT 0
);
COMMENT ON TABLE learnt_categories IS 'The categories as last learnt.';
COMMENT ON COLUMN learnt_categories.number IS 'The category''s number in the model.';
COMMENT ON COLUMN learnt_categories.id IS 'Its id.';
COMMENT ON COLUMN learnt_categories.name IS 'Its name, if it has one.';
COMMENT ON COLUMN learnt_categories.is_leaf IS 'It has no children.';
COMMENT ON COLUMN learnt_categories.documents_below IS 'The distinct documents in or below it.';

CREATE TABLE document_words (
    key INTEGER NOT NULL,
    categories INTEGER[] NOT NULL,
    terms INTEGER[] NOT NULL
);
COMMENT ON TABLE document_words IS 'The labels and the distinct words of each learnt document.';
COMMENT ON COLUMN document_words.key IS 'The document version''s number.';
COMMENT ON COLUMN document_words.categories IS 'The numbers of its labels.';
COMMENT ON COLUMN document_words.terms IS 'The numbers of its words.';

CREATE TABLE word_counts (
    number INTEGER NOT NULL,
    term INTEGER NOT NULL,
    documents INTEGER NOT NULL
);
COMMENT ON TABLE word_counts IS 'How many of a category''s own documents have a word.';
COMMENT ON COLUMN word_counts.number IS 'The category''s number.';
COMMENT ON COLUMN word_counts.term IS 'The word''s number.';
COMMENT ON COLUMN word_counts.documents IS 'The documents that have both.';

CREATE TABLE selected_words (
    number INTEGER NOT NULL,
    term INTEGER NOT NULL,
    documents INTEGER NOT NULL,
    score FLOAT NOT NULL
);
COMMENT ON TABLE selected_words IS 'The best words of each category, from which clusters are made.';
COMMENT ON COLUMN selected_words.number IS 'The category''s number.';
COMMENT ON COLUMN selected_words.term IS 'The word''s number.';
COMMENT ON COLUMN selected_words.documents IS 'The count that the category passes up to a parent.';
COMMENT ON COLUMN selected_words.score IS 'The word''s score when it was selected.';

CREATE TABLE lineage (
    category VARCHAR NOT NULL,
    ancestor VARCHAR NOT NULL
);
COMMENT ON TABLE lineage IS 'Each category with itself and its ancestors, as last learnt.';
COMMENT ON COLUMN lineage.category IS 'The category''s id.';
COMMENT ON COLUMN lineage.ancestor IS 'Its own id, or an ancestor''s.';

CREATE VIEW ancestry AS
SELECT below.number, above.number AS ancestor
FROM lineage
INNER JOIN learnt_categories AS below ON lineage.category = below.id
INNER JOIN learnt_categories AS above ON lineage.ancestor = above.id;
COMMENT ON VIEW ancestry IS 'The lineage, by the model''s numbers.';
COMMENT ON COLUMN ancestry.number IS 'The category''s number.';
COMMENT ON COLUMN ancestry.ancestor IS 'Its own number, or an ancestor''s.';

CREATE VIEW documents_below AS
SELECT DISTINCT lineage.ancestor AS category, filed.key
FROM (SELECT key, unnest(categories) AS number FROM document_words) AS filed
INNER JOIN learnt_categories ON filed.number = learnt_categories.number
INNER JOIN lineage ON learnt_categories.id = lineage.category;
COMMENT ON VIEW documents_below IS 'The learnt documents in or below each category.';
COMMENT ON COLUMN documents_below.category IS 'The category''s id.';
COMMENT ON COLUMN documents_below.key IS 'The document version''s number.';

-- A sum over its children would count a document once for each label, so an inner category's
-- words are counted when they are asked for.
CREATE VIEW word_scores AS
WITH used AS (SELECT key, unnest(terms) AS term FROM document_words),

together AS (
    SELECT
        leaves.id, leaves.name, leaves.number, leaves.documents_below, words.word, words.term,
        words.documents AS word_documents, word_counts.documents
    FROM word_counts
    INNER JOIN learnt_categories AS leaves ON word_counts.number = leaves.number
    INNER JOIN words ON word_counts.term = words.term
    WHERE leaves.is_leaf
    UNION ALL
    SELECT
        parents.id, parents.name, parents.number, parents.documents_below, words.word, words.term,
        words.documents AS word_documents, count(DISTINCT filed.key)::INTEGER AS documents
    FROM (SELECT key, unnest(categories) AS number FROM document_words) AS filed
    INNER JOIN used ON filed.key = used.key
    INNER JOIN words ON used.term = words.term
    INNER JOIN ancestry ON filed.number = ancestry.number
    INNER JOIN learnt_categories AS parents ON ancestry.ancestor = parents.number
    WHERE NOT parents.is_leaf
    GROUP BY
        parents.id, parents.name, parents.number, parents.documents_below, words.word, words.term,
        words.documents
)

SELECT
    together.id AS category, together.word, together.documents::BIGINT AS documents,
    cp(together.documents, together.documents_below, together.word_documents) AS cp,
    selected_words.term IS NOT NULL AS selected, together.name
FROM together
LEFT JOIN selected_words
    ON together.number = selected_words.number AND together.term = selected_words.term;
COMMENT ON VIEW word_scores IS 'How well each word marks each category.';
COMMENT ON COLUMN word_scores.category IS 'The category''s id.';
COMMENT ON COLUMN word_scores.word IS 'A whole word.';
COMMENT ON COLUMN word_scores.documents IS
'The distinct documents in or below the category that have the word.';
COMMENT ON COLUMN word_scores.cp IS 'P(word | category) × P(category | word).';
COMMENT ON COLUMN word_scores.selected IS
'Training chose it: the best words hold word_share of the category''s total score.';
COMMENT ON COLUMN word_scores.name IS 'The category''s name.';
