-- Word counts passed up from the members of a group: children to a parent, or categories to a cluster.
SELECT owner, word, sum(documents)::INTEGER AS documents
FROM word_counts
GROUP BY owner, word
ORDER BY owner, word;
