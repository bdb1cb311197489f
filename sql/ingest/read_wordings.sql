-- What the categories in use, or the retired ones, are called in each language.
SELECT category, language, name, synonyms, description
FROM wordings
WHERE (category IN (SELECT retired.id FROM retired)) = $retired
ORDER BY category, place;
