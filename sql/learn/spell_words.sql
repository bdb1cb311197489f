-- The words with the given numbers.
SELECT term, word FROM words WHERE term IN (SELECT wanted.term FROM wanted);
