-- Word counts passed up: from children to a parent, or from categories to a cluster.
SELECT owner, word, sum(documents)::INTEGER AS documents
FROM word_counts
GROUP BY owner, word
ORDER BY owner, word;
