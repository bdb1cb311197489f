-- For each category and term: its documents, and the sum of its weights in them.
SELECT category, term, count(*)::INTEGER AS documents, sum(weight)::BIGINT AS weight
FROM occurrences
GROUP BY category, term
ORDER BY category, term;
