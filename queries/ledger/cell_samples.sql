-- One row per sample that may hold within one of `wanted_cells`, by cell and time.
SELECT
    cell_index,
    minute::BIGINT * 60000000 + micros AS time_us,
    coalesce(cpu_cores, -1) AS cpu_cores,
    coalesce(memory_pages * 4096 + memory_remainder, -1) AS memory_bytes
FROM _store.samples
JOIN wanted_cells USING (series_id)
WHERE series_id BETWEEN $first_series AND $last_series AND minute BETWEEN $first_minute AND $last_minute
    AND time_us > after_us AND time_us < end_us
ORDER BY cell_index, time_us;
