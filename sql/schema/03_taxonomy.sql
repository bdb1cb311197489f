-- The taxonomy as last ingested.
CREATE TABLE categories (
    id VARCHAR NOT NULL,
    name VARCHAR,
    synonyms VARCHAR[] NOT NULL,
    description VARCHAR,
    level INTEGER,
    path VARCHAR[],
    documents INTEGER DEFAULT 0
);
COMMENT ON TABLE categories IS 'Every category, leaf or inner.';
COMMENT ON COLUMN categories.id IS 'The given id, or the path of names.';
COMMENT ON COLUMN categories.name IS 'The name, if it has one.';
COMMENT ON COLUMN categories.synonyms IS 'Other names, in any language.';
COMMENT ON COLUMN categories.description IS 'A definition or scope note.';
COMMENT ON COLUMN categories.level IS 'Its depth by way of each first parent. The top is 1.';
COMMENT ON COLUMN categories.path IS 'The names on that way, from the top down to its own.';
COMMENT ON COLUMN categories.documents IS 'The documents that are filed directly in it.';

CREATE TABLE edges (
    parent VARCHAR NOT NULL,
    child VARCHAR NOT NULL
);
COMMENT ON TABLE edges IS 'The hierarchy: a tree or a DAG.';
COMMENT ON COLUMN edges.parent IS 'The broader category''s id.';
COMMENT ON COLUMN edges.child IS 'The narrower category''s id.';

CREATE TABLE retired (
    id VARCHAR NOT NULL,
    name VARCHAR,
    parents VARCHAR[] NOT NULL,
    successors VARCHAR[] NOT NULL,
    emptied BOOLEAN NOT NULL
);
COMMENT ON TABLE retired IS 'Categories that have left the taxonomy, and are refused as labels.';
COMMENT ON COLUMN retired.id IS 'The id that it had.';
COMMENT ON COLUMN retired.name IS 'The name that it had.';
COMMENT ON COLUMN retired.parents IS 'The parents that it had.';
COMMENT ON COLUMN retired.successors IS 'The categories that took its place, if any did.';
COMMENT ON COLUMN retired.emptied IS 'It left only because its last child did.';

CREATE TABLE wordings (
    category VARCHAR NOT NULL,
    place INTEGER NOT NULL,
    language VARCHAR NOT NULL,
    name VARCHAR,
    synonyms VARCHAR[] NOT NULL,
    description VARCHAR
);
COMMENT ON TABLE wordings IS 'What a category is called in each language, if one is known.';
COMMENT ON COLUMN wordings.category IS 'The id of a category, which may be retired.';
COMMENT ON COLUMN wordings.place IS 'From 1. The first that has a name is shown.';
COMMENT ON COLUMN wordings.language IS 'A tag such as de. It starts with und if none was given.';
COMMENT ON COLUMN wordings.name IS 'The name in that language.';
COMMENT ON COLUMN wordings.synonyms IS 'The synonyms that came with it.';
COMMENT ON COLUMN wordings.description IS 'The description that came with it.';
