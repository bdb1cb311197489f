-- Hide the stored log behind one that also has the journal's waiting entries, given as JSON.
CREATE OR REPLACE TEMPORARY TABLE decision_log AS
SELECT * FROM decision_log  -- noqa: AM04
UNION ALL BY NAME
SELECT unnest(entry) FROM (
    SELECT unnest(from_json($entries, '[{
        "id": "INTEGER", "decided": "TIMESTAMP", "reviewer": "VARCHAR", "document": "VARCHAR",
        "digest": "VARCHAR", "generation": "INTEGER", "kind": "VARCHAR",
        "old_labels": ["VARCHAR"], "labels": ["VARCHAR"], "undoes": "INTEGER"
    }]')) AS entry
);
