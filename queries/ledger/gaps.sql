-- One row per hour of the window, with how much of it is analysed and how much Prometheus did not give.
CREATE OR REPLACE TEMP TABLE ledger_hours AS
WITH gaps (start_us, end_us) AS (
    SELECT epoch_us(start_time), epoch_us(end_time) FROM coverage WHERE status IN ('gap', 'failed')
    UNION ALL
    -- The time between two pulls, which was never asked for.
    SELECT epoch_us(lag(end_time, 1, start_time) OVER (PARTITION BY signal ORDER BY start_time)), epoch_us(start_time)
    FROM coverage
),
gap_minutes AS (
    SELECT DISTINCT unnest(range(greatest(start_us, $start_us - $start_us % 60000000), least(end_us, $end_us), 60000000)) AS minute_us
    FROM gaps
),
gap_hours AS (
    SELECT
        minute_us // 3600000000 AS hour,
        sum(least(minute_us + 60000000, $end_us) - greatest(minute_us, $start_us)) / 3.6e9 AS gap_hours
    FROM gap_minutes
    GROUP BY ALL
)
SELECT
    hour,
    greatest(hour * 3600000000, $start_us) AS start_us,
    least((hour + 1) * 3600000000, $end_us) AS end_us,
    coalesce(gap_hours, 0) AS gap_hours
FROM range($start_us // 3600000000, ($end_us - 1) // 3600000000 + 1) AS hours (hour)
LEFT JOIN gap_hours USING (hour);
