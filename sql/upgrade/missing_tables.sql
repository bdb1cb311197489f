-- The tables that a store of format 1 lacks.
CREATE TEMPORARY VIEW IF NOT EXISTS old_gold AS
SELECT '' AS id, '' AS text, [''] AS labels, 0 AS run WHERE FALSE;

CREATE TEMPORARY VIEW IF NOT EXISTS old_retired AS SELECT '' AS id, '' AS name WHERE FALSE;

CREATE TEMPORARY VIEW IF NOT EXISTS old_decision_log AS
SELECT
    0 AS id, NULL::TIMESTAMP AS decided, '' AS reviewer, '' AS document, '' AS digest, '' AS kind,
    [''] AS old_labels, [''] AS labels, 0 AS undoes, 0 AS run, '' AS lapsed
WHERE FALSE;
