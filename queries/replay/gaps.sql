-- One row: the seconds of the window in which pods and nodes were not being watched.
WITH gaps AS (
    SELECT greatest(since, $start) AS since, least(until, $end) AS until
    FROM (
        SELECT lost_at AS since, seen_at AS until FROM replay_blind_spots
        UNION ALL
        SELECT start_time, end_time FROM coverage WHERE signal = 'state' AND status IN ('gap', 'failed')
    )
),
uncounted AS (
    SELECT until, greatest(since, max(until) OVER (
        ORDER BY since, until ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )) AS since
    FROM gaps
    WHERE gaps.since < until
)
SELECT coalesce(sum(epoch(until) - epoch(since)) FILTER (since < until), 0) AS seconds FROM uncounted
