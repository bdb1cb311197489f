-- The selected words of some categories, by their places among them.
SELECT owners.place, selected_words.term, selected_words.score
FROM selected_words
INNER JOIN owners ON selected_words.number = owners.number
ORDER BY owners.place, selected_words.term;
