-- The gold documents that have one of the given labels.
SELECT id, text, labels FROM gold WHERE list_has_any(labels, $categories::VARCHAR[]);
