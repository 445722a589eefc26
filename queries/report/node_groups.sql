-- One row per node group, costliest first. Node counts are means of the hourly peaks.
WITH groups AS (
    SELECT
        node_group,
        bool_or(node_group_inferred) AS inferred,
        list(DISTINCT instance_type ORDER BY instance_type) FILTER (instance_type IS NOT NULL) AS instance_types,
        count(DISTINCT instance_type) > 1 AS mixed,
        bool_or(price_source = 'assumed') AS price_assumed,
        sum(node_hours) AS node_hours,
        sum(cost) AS cost
    FROM history.node_prices
    WHERE run_id = $run_id AND set_aside IS NULL
    GROUP BY node_group
),
packed AS (
    SELECT
        node_group,
        avg(COLUMNS(['nodes', 'packed_nodes', 'recommended_nodes', 'lower_bound_nodes'])),
        sum(COLUMNS(['saving', 'recommended_saving'])),
        list(DISTINCT note ORDER BY note) FILTER (note IS NOT NULL)[:3] AS notes
    FROM history.node_group_packing
    WHERE run_id = $run_id
    GROUP BY node_group
)
SELECT *, count(*) OVER () AS out_of
FROM groups
LEFT JOIN packed USING (node_group)
ORDER BY cost DESC NULLS LAST, node_group
LIMIT $most;
