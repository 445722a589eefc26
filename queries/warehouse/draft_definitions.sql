-- One row per table among $names that no temporary table hides yet: the statement that makes one.
SELECT replace(any_value(sql), 'CREATE TABLE', 'CREATE TEMP TABLE') AS definition
FROM duckdb_tables()
WHERE database_name IN (current_database(), 'temp') AND schema_name = 'main'
    AND list_contains($names, table_name)
GROUP BY table_name
HAVING NOT bool_or(temporary);
