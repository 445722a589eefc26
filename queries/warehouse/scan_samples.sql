-- One row per sample in a window, in stored order.
SELECT
    series_id,
    minute::BIGINT * 60000000 + micros AS time_us,
    coalesce(cpu_cores, -1) AS cpu_cores,
    coalesce(memory_pages * 4096 + memory_remainder, -1) AS memory_bytes
FROM _store.samples
WHERE minute BETWEEN $first_minute AND $last_minute
    -- A window of whole minutes needs no test of each row; the planner drops it.
    AND ($start_us % 60000000 = 0 OR time_us >= $start_us)
    AND ($end_us % 60000000 = 0 OR time_us < $end_us);
