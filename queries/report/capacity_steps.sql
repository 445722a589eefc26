-- One row per step of a chart: one resource's totals, and the hours that they are for.
WITH hourly AS (
    SELECT
        hour,
        max(coalesce(node_hours, covered_hours)) AS hours,
        sum(COLUMNS(['used', 'burst', 'idle', 'unmeasured', 'unallocated', 'stranded', 'reserved']))
    FROM node_capacity
    WHERE hour + INTERVAL 1 HOUR > $window_start AND hour < $window_end
        AND resource = $resource AND (capacity IS NOT NULL AND requested IS NOT NULL) = $on_nodes
    GROUP BY hour
)
SELECT
    greatest(min(hour), $window_start) AS start_time,
    least(max(hour) + INTERVAL 1 HOUR, $window_end) AS end_time,
    $on_nodes AS on_nodes,
    sum(COLUMNS(* EXCLUDE (hour)))
FROM hourly
WHERE hourly.hours > 0
GROUP BY epoch(hour)::BIGINT // (3600 * $step_hours)
ORDER BY start_time;
