-- One row per resource, apart for known nodes and the rest, with the window's totals and their price.
WITH parts AS (
    SELECT
        resource, unit, node_hours IS NOT NULL AS on_nodes,
        if(price_source = 'assumed', NULL, cost / nullif(capacity, 0)) AS rate,
        capacity, reserved, requested, used - burst AS used_within, idle, unmeasured,
        unallocated, stranded, unschedulable, used, burst, daemonset_requested
    FROM ledger_rows
)
SELECT
    resource, unit, on_nodes,
    sum(COLUMNS(* EXCLUDE (resource, unit, on_nodes, rate))) AS "\0",
    sum(rate * COLUMNS(* EXCLUDE (resource, unit, on_nodes, rate))) AS "\0_cost"
FROM parts
GROUP BY resource, unit, on_nodes
ORDER BY resource = 'gpu', resource;
