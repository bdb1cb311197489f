-- Whether the changes blank or overwrite any stored fields, and any stored metadata.
SELECT
    count(*) FILTER (loses_fields) > 0 AS fields_removed,
    count(*) FILTER (loses_metadata) > 0 AS metadata_removed
FROM changes;
