-- One row per sample in a window, in stored order.
SELECT
    series_id,
    minute::BIGINT * 60000000 + micros AS time_us,
    coalesce(cpu_cores, -1) AS cpu_cores,
    coalesce(memory_pages * 4096 + memory_remainder, -1) AS memory_bytes
FROM _store.samples
WHERE minute BETWEEN $first_minute AND $last_minute AND time_us >= $start_us AND time_us < $end_us;
