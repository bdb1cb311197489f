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
    word VARCHAR NOT NULL
);
COMMENT ON TABLE words IS 'The whole words that the model knows.';
COMMENT ON COLUMN words.term IS 'The word''s number in the model.';
COMMENT ON COLUMN words.word IS 'The word, normalised and case-folded.';

CREATE TABLE document_words (
    key INTEGER NOT NULL,
    terms INTEGER[] NOT NULL
);
COMMENT ON TABLE document_words IS 'The distinct words of each learnt document.';
COMMENT ON COLUMN document_words.key IS 'The document version''s number.';
COMMENT ON COLUMN document_words.terms IS 'The numbers of its words.';

CREATE TABLE lineage (
    category VARCHAR NOT NULL,
    ancestor VARCHAR NOT NULL
);
COMMENT ON TABLE lineage IS 'Each category with itself and its ancestors, as last learnt.';
COMMENT ON COLUMN lineage.category IS 'The category''s id.';
COMMENT ON COLUMN lineage.ancestor IS 'Its own id, or an ancestor''s.';

CREATE VIEW documents_below AS
SELECT DISTINCT lineage.ancestor AS category, filed.key
FROM (SELECT key, unnest(labels) AS category FROM versions) AS filed
INNER JOIN lineage ON filed.category = lineage.category
WHERE filed.key IN (SELECT document_words.key FROM document_words);
COMMENT ON VIEW documents_below IS 'The learnt documents in or below each category.';
COMMENT ON COLUMN documents_below.category IS 'The category''s id.';
COMMENT ON COLUMN documents_below.key IS 'The document version''s number.';

CREATE VIEW word_scores AS
WITH together AS (
    SELECT category, term, count(*) AS documents
    FROM (
        SELECT documents_below.category, unnest(document_words.terms) AS term
        FROM documents_below
        INNER JOIN document_words ON documents_below.key = document_words.key
    )
    GROUP BY category, term
),

by_category AS (
    SELECT category, count(*) AS documents FROM documents_below GROUP BY category
),

by_word AS (
    SELECT term, count(*) AS documents
    FROM (SELECT unnest(terms) AS term FROM document_words)
    GROUP BY term
),

scores AS (
    SELECT
        together.category, words.word, together.documents,
        cp(together.documents, by_category.documents, by_word.documents) AS cp
    FROM together
    INNER JOIN by_category ON together.category = by_category.category
    INNER JOIN by_word ON together.term = by_word.term
    INNER JOIN words ON together.term = words.term
),

chosen AS (
    SELECT settings.value::DOUBLE AS share FROM settings WHERE settings.name = 'word_share'
)

SELECT
    scores.category, scores.word, scores.documents, scores.cp,
    within_share(scores.cp, scores.category, scores.word, chosen.share) AS selected
FROM scores
CROSS JOIN chosen;
COMMENT ON VIEW word_scores IS 'How well each word marks each category.';
COMMENT ON COLUMN word_scores.category IS 'The category''s id.';
COMMENT ON COLUMN word_scores.word IS 'A whole word.';
COMMENT ON COLUMN word_scores.documents IS
'The distinct documents in or below the category that have the word.';
COMMENT ON COLUMN word_scores.cp IS 'P(word | category) × P(category | word).';
COMMENT ON COLUMN word_scores.selected IS
'Among the best words, which hold word_share of the category''s total cp.';
