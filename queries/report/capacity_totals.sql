-- One row per resource, for what lay on known nodes and for what did not: the window's totals.
WITH weighted AS (
    SELECT
        *,
        -- Below 1 where an earlier run left more of an hour than this window holds.
        least(1, round(
            (epoch(least(hour + INTERVAL 1 HOUR, $window_end)) - epoch(greatest(hour, $window_start))) / 3600 / covered_hours,
            9
        )) AS weight
    FROM node_capacity
    WHERE hour + INTERVAL 1 HOUR > $window_start AND hour < $window_end AND $accounted
),
hourly AS (
    SELECT
        resource,
        capacity IS NOT NULL AND requested IS NOT NULL AS on_nodes,
        hour,
        max(weight * coalesce(node_hours, covered_hours)) AS hours,
        max(weight < 1)::INTEGER AS cut_hours,
        if(sum(weighted.used) > 0 OR sum(weighted.idle) > 0, hours, 0) AS measured_hours,
        if(sum(weighted.pod_hours) = 0, hours, 0) AS podless_hours,
        sum(weight * COLUMNS([
            'capacity', 'reserved', 'requested', 'used', 'idle', 'burst', 'unmeasured', 'unallocated',
            'stranded', 'daemonset_requested', 'unschedulable', 'node_hours', 'cordoned_hours',
            'unready_hours', 'pod_slot_hours', 'pod_hours'
        ])) AS '\0'
    FROM weighted
    GROUP BY resource, on_nodes, hour
)
SELECT
    resource,
    on_nodes,
    sum(COLUMNS(* EXCLUDE (resource, on_nodes, hour))),
    coalesce(greatest(sum(hourly.requested), sum(hourly.used)), 0) AS demand
FROM hourly
GROUP BY resource, on_nodes;
