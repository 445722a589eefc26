-- One row per step of a chart: the most nodes of a group that ran, and that were needed.
SELECT
    greatest(min(hour), $window_start) AS start_time,
    least(max(hour) + INTERVAL 1 HOUR, $window_end) AS end_time,
    max(COLUMNS(['nodes', 'packed_nodes', 'recommended_nodes', 'lower_bound_nodes']))
FROM history.node_group_packing
WHERE run_id = $run_id AND node_group = $node_group
GROUP BY epoch(hour)::BIGINT // (3600 * $step_hours)
ORDER BY start_time;
