-- The word scores, and selection by share. Training and the views both use them.
CREATE MACRO cp(together, category_documents, word_documents) AS
together::double * together / (category_documents::double * word_documents);

-- The inverse normal distribution, to within 0.00045 (Abramowitz and Stegun, 26.2.23).
CREATE MACRO normal_tail(t) AS
t - (2.515517 + t * (0.802853 + t * 0.010328))
/ (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)));

CREATE MACRO probit(p) AS
sign(p - 0.5) * normal_tail(sqrt(-2 * ln(greatest(least(p, 1 - p), 0.0005))));

CREATE MACRO word_score(kind, together, category_documents, word_documents, all_documents) AS
CASE kind
    WHEN 'cp' THEN cp(together, category_documents, word_documents)
    WHEN 'mi'
        THEN greatest(ln(together::double * all_documents / category_documents / word_documents), 0)
    WHEN 'bns' THEN abs(
        probit(together / category_documents)
        - probit((word_documents - together) / greatest(all_documents - category_documents, 1))
    )
END;

-- Whole numbers, because a parallel sum of floats is not repeatable.
CREATE MACRO points(score) AS (score * 1e11)::bigint;

-- True for a category's best words, until they hold the given share of its total score.
CREATE MACRO within_share(score, category, word, share) AS
sum(points(score)) OVER (
    PARTITION BY category ORDER BY points(score) DESC, word ASC ROWS UNBOUNDED PRECEDING
) - points(score) <= share * sum(points(score)) OVER (
    PARTITION BY category ORDER BY points(score) DESC, word ASC
    ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
);

-- A number from 0 to 1 that an id always draws, for repeatable samples.
CREATE MACRO draw(id) AS md5_number_lower(id) / 18446744073709551616.0::double;

-- A hash of a text that ignores case and spacing. Statements record it, so it can never change.
-- Each run of spaces becomes one, also at the ends. That is much faster than `trim`.
CREATE MACRO text_digest(text) AS
md5_number_lower(
    regexp_replace(
        ' ' || lower(nfc_normalize(text)) || ' ', '[\s\pZ]{2,}|[^\PZ ]|[\t\n\f\r]', ' ', 'g'
    )
);
