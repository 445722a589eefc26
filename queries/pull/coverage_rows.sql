-- One row per row of `coverage`, in minutes since the epoch.
SELECT
    signal,
    epoch_us(start_time) // 60000000 AS start,
    epoch_us(end_time) // 60000000 AS "end",
    status,
    reason
FROM coverage
ORDER BY signal, start_time;
