-- The columns of a database's tables, each with the value that it takes when none is given.
SELECT
    columns.table_name, columns.column_name,
    format('CAST({} AS {})', coalesce(columns.column_default, 'NULL'), columns.data_type) AS filler
FROM duckdb_columns() AS columns
INNER JOIN duckdb_tables() AS tables ON columns.table_oid = tables.table_oid
WHERE tables.database_name = $id AND columns.database_name = $id
ORDER BY columns.table_name, columns.column_index;
