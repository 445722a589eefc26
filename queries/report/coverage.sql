-- One row per kind of series that was asked of Prometheus: how much of the window it covers, and its longest holes.
WITH clipped AS (
    SELECT
        signal,
        status,
        reason,
        greatest(start_time, $window_start) AS start_time,
        least(end_time, $window_end) AS end_time,
        epoch(least(end_time, $window_end)) - epoch(greatest(start_time, $window_start)) AS seconds,
        status IN ('complete', 'recent') AS stored
    FROM coverage
    WHERE start_time < $window_end AND end_time > $window_start
)
SELECT
    signal,
    coalesce(sum(seconds) FILTER (stored), 0) AS stored_seconds,
    count(*) FILTER (NOT stored) AS hole_count,
    coalesce(
        list({status: status, reason: reason, start_time: start_time, end_time: end_time} ORDER BY seconds DESC, start_time)
            FILTER (NOT stored)[:$most],
        []
    ) AS holes
FROM clipped
GROUP BY signal
ORDER BY signal DESC;
