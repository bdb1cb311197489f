-- Select the best words of some categories, up to a share of each one's total score. A parent
-- chooses among its own words and those that its children selected.
INSERT INTO selected_words
WITH counts AS (
    SELECT number, term, sum(documents)::INTEGER AS documents
    FROM (
        SELECT word_counts.number, word_counts.term, word_counts.documents
        FROM word_counts
        INNER JOIN owners ON word_counts.number = owners.number
        WHERE word_counts.documents >= owners.fewest
        UNION ALL
        SELECT families.parent AS number, selected_words.term, selected_words.documents
        FROM selected_words
        INNER JOIN families ON selected_words.number = families.child
    )
    GROUP BY number, term
),

scores AS (
    SELECT
        counts.number, counts.term, hash(words.word) AS tie,
        -- A sum over categories counts a document once for each of its labels.
        least(counts.documents, words.documents, owners.documents) AS together,
        word_score($kind, together, owners.documents, words.documents, $documents) AS score
    FROM counts
    INNER JOIN owners ON counts.number = owners.number
    INNER JOIN words ON counts.term = words.term
)

SELECT number, term, together, score
FROM scores
QUALIFY within_share(score, number, tie, $share);
