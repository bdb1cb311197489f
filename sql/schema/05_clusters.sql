-- The clusters of categories, and the co-similar words in each.
CREATE TABLE clusters (
    id INTEGER NOT NULL,
    categories INTEGER NOT NULL,
    documents INTEGER NOT NULL,
    waiting INTEGER NOT NULL
);
COMMENT ON TABLE clusters IS 'The units of retraining. Each has a group in clusters.h5.';
COMMENT ON COLUMN clusters.id IS 'The cluster''s number, until the next full build.';
COMMENT ON COLUMN clusters.categories IS 'How many categories it holds.';
COMMENT ON COLUMN clusters.documents IS 'How many labels they have between them.';
COMMENT ON COLUMN clusters.waiting IS 'Documents that arrived since it was last fitted.';

CREATE TABLE cluster_categories (
    cluster INTEGER NOT NULL,
    category VARCHAR NOT NULL
);
COMMENT ON TABLE cluster_categories IS 'The categories of each cluster.';
COMMENT ON COLUMN cluster_categories.cluster IS 'The cluster''s id.';
COMMENT ON COLUMN cluster_categories.category IS 'The category''s id.';

CREATE VIEW possible_answers AS
SELECT id AS category
FROM categories
WHERE
    documents > 0
    OR id NOT IN (SELECT edges.parent FROM edges)
    OR id IN (SELECT cluster_categories.category FROM cluster_categories);
COMMENT ON VIEW possible_answers IS
'The leaves, the categories with documents, and the inner ones that the last retrain allowed.';
COMMENT ON COLUMN possible_answers.category IS 'The category''s id.';

CREATE TABLE term_pairs (
    cluster INTEGER NOT NULL,
    term INTEGER NOT NULL,
    other INTEGER NOT NULL,
    similarity FLOAT NOT NULL
);
COMMENT ON TABLE term_pairs IS 'The strongest entries of each SC matrix, off the diagonal.';
COMMENT ON COLUMN term_pairs.cluster IS 'The cluster''s id.';
COMMENT ON COLUMN term_pairs.term IS 'A word''s number.';
COMMENT ON COLUMN term_pairs.other IS 'A similar word''s number.';
COMMENT ON COLUMN term_pairs.similarity IS 'Their co-similarity.';

CREATE VIEW similar_words AS
SELECT term_pairs.cluster, words.word, others.word AS similar_word, term_pairs.similarity
FROM term_pairs
INNER JOIN words ON term_pairs.term = words.term
INNER JOIN words AS others ON term_pairs.other = others.term;
COMMENT ON VIEW similar_words IS 'Words that mean much the same within a cluster.';
COMMENT ON COLUMN similar_words.cluster IS 'The cluster''s id.';
COMMENT ON COLUMN similar_words.word IS 'A word.';
COMMENT ON COLUMN similar_words.similar_word IS 'A co-similar word.';
COMMENT ON COLUMN similar_words.similarity IS 'Their co-similarity, 0 to 1.';

CREATE TABLE guesses (
    key INTEGER NOT NULL,
    category VARCHAR,
    probability FLOAT NOT NULL,
    runner_up VARCHAR,
    margin FLOAT NOT NULL,
    priority FLOAT NOT NULL
);
COMMENT ON TABLE guesses IS 'What the model makes of each unlabelled document that it has read.';
COMMENT ON COLUMN guesses.key IS 'The document version''s number.';
COMMENT ON COLUMN guesses.category IS 'The first answer; NULL if nothing in the text is known.';
COMMENT ON COLUMN guesses.probability IS 'Its probability.';
COMMENT ON COLUMN guesses.runner_up IS 'The second candidate.';
COMMENT ON COLUMN guesses.margin IS 'The first probability less the second.';
COMMENT ON COLUMN guesses.priority IS 'The higher, the more a label for it would teach.';
