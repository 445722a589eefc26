-- One row per step of a chart: the most nodes of a group that ran and that were needed, and their highest cost in an hour.
WITH hours AS (
    SELECT *, greatest(hour, $window_start) AS starts, least(hour + INTERVAL 1 HOUR, $window_end) AS ends
    FROM history.node_group_packing
    WHERE run_id = $run_id AND node_group = $node_group
)
SELECT
    min(starts) AS start_time,
    max(ends) AS end_time,
    max(COLUMNS(['nodes', 'packed_nodes', 'recommended_nodes', 'lower_bound_nodes'])),
    max(COLUMNS(['cost', 'packed_cost', 'recommended_cost', 'lower_bound_cost']) * 3600 / (epoch(ends) - epoch(starts))) AS '\0'
FROM hours
GROUP BY epoch(hour)::BIGINT // (3600 * $step_hours)
ORDER BY start_time;
