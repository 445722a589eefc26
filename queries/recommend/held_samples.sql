-- One row per minute for which a sample holds, from $start_us up to $end_us, by series and time.
-- An imported row holds until the next, for at most its series' median step.
WITH timed AS (
    SELECT
        series_id,
        minute::BIGINT * 60000000 + micros AS time_us,
        least(step_us, lead(time_us) OVER (PARTITION BY series_id ORDER BY time_us) - time_us) AS hold_us,
        if(origin = 0, 1, greatest(1, round(hold_us / 60000000)::BIGINT)) AS minutes,
        coalesce(cpu_cores, -1) AS cpu_cores,
        coalesce(memory_pages * 4096 + memory_remainder, -1) AS memory_bytes
    FROM _store.samples
    JOIN _store.series USING (series_id)
    WHERE minute BETWEEN $first_minute AND $last_minute
),
held AS (
    SELECT
        series_id,
        time_us + 60000000 * unnest(range(
            greatest(0, ($start_us - time_us) // 60000000), least(minutes, ($end_us - time_us) // 60000000 + 1)
        )) AS held_us,
        cpu_cores,
        memory_bytes
    FROM timed
    WHERE time_us >= $window_start_us
)
SELECT * FROM held WHERE held_us >= $start_us AND held_us < $end_us ORDER BY series_id, held_us;
