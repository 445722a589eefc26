-- One row per table of which each run keeps a copy.
SELECT table_name AS name
FROM duckdb_tables()
WHERE database_name = current_database() AND schema_name = 'history'
ORDER BY name;
