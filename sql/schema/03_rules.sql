-- The rules as last ingested, in the order of their file.
CREATE TABLE rules (
    rule VARCHAR NOT NULL,
    category VARCHAR NOT NULL,
    text VARCHAR,
    contains VARCHAR,
    field VARCHAR,
    value VARCHAR
);
COMMENT ON TABLE rules IS 'What is laid down for a document that meets all of a row''s conditions.';
COMMENT ON COLUMN rules.rule IS 'The kind of rule: always, never or only.';
COMMENT ON COLUMN rules.category IS 'The id of the category that it is about.';
COMMENT ON COLUMN rules.text IS 'The whole text, if that is a condition.';
COMMENT ON COLUMN rules.contains IS 'A word or phrase in the text, if that is a condition.';
COMMENT ON COLUMN rules.field IS 'The name of a column, if its value is a condition.';
COMMENT ON COLUMN rules.value IS 'The value that this column must have.';
