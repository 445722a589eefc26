-- One row: DuckDB's memory limit, what it holds besides cached blocks of the file, and its threads.
SELECT
    parse_formatted_bytes(current_setting('memory_limit')) AS limit_bytes,
    coalesce(sum(memory_usage_bytes) FILTER (tag NOT IN ('BASE_TABLE', 'EXTERNAL_FILE_CACHE')), 0)::BIGINT AS working_bytes,
    current_setting('threads') AS threads
FROM duckdb_memory();
