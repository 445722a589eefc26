-- One row per resource, apart for known nodes and the rest, with the window's totals and their price.
WITH parts AS (
    UNPIVOT (
        SELECT
            resource, unit, node_hours IS NOT NULL AS on_nodes,
            if(price_source = 'assumed', NULL, cost / nullif(capacity, 0)) AS rate,
            capacity, reserved, requested, used - burst AS used_within, idle, unmeasured,
            unallocated, stranded, unschedulable, used, burst, daemonset_requested
        FROM ledger_rows
    ) ON COLUMNS(* EXCLUDE (resource, unit, on_nodes, rate)) INTO NAME part VALUE amount
)
SELECT on_nodes, part, resource, unit, sum(amount) AS amount, sum(amount * rate) AS cost
FROM parts
GROUP BY ALL;
