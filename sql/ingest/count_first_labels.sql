-- How many waiting documents get their first label from a person.
SELECT count(*) AS documents FROM news WHERE first_label;
