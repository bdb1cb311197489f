-- The rules. DuckDB gives a table's rows in the order in which they were added.
SELECT rule, category, text, contains, field, value FROM rules;
