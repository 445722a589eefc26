-- One row per node group with bounds or a template. What was imported beats the autoscaler's gauges.
WITH gauged AS (
    SELECT
        labels ->> 'node_group' AS node_group,
        arg_max(value, start_time) FILTER (ends_with(metric, 'min_count'))::INTEGER AS min_size,
        arg_max(value, start_time) FILTER (ends_with(metric, 'max_count'))::INTEGER AS max_size
    FROM autoscaler_gauges
    WHERE metric IN ('cluster_autoscaler_node_group_min_count', 'cluster_autoscaler_node_group_max_count')
        AND start_time < $end
    GROUP BY ALL
)
SELECT
    node_group,
    coalesce(given.min_size, gauged.min_size) AS min_size,
    coalesce(given.max_size, gauged.max_size) AS max_size,
    instance_type,
    cpu_cores,
    memory_bytes,
    max_pods,
    gpus,
    labels::VARCHAR AS labels,
    taints::VARCHAR AS taints
FROM node_groups AS given
FULL JOIN gauged USING (node_group)
WHERE node_group IS NOT NULL
ORDER BY node_group
