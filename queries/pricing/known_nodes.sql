-- TEMP known_nodes: one row per stretch of `nodes`, in all of history, so that names do not depend on the window.
-- Labels reach kube-state-metrics a little after a node does, so a machine's other stretches fill them in.
CREATE OR REPLACE TEMP TABLE known_nodes AS
SELECT
    * REPLACE (
        coalesce(node_group, first_value(node_group IGNORE NULLS) OVER later, last_value(node_group IGNORE NULLS) OVER earlier) AS node_group,
        coalesce(instance_type, first_value(instance_type IGNORE NULLS) OVER later, last_value(instance_type IGNORE NULLS) OVER earlier) AS instance_type,
        coalesce(zone, first_value(zone IGNORE NULLS) OVER later, last_value(zone IGNORE NULLS) OVER earlier) AS zone,
        coalesce(capacity_type, first_value(capacity_type IGNORE NULLS) OVER later, last_value(capacity_type IGNORE NULLS) OVER earlier) AS capacity_type,
        -- Kubernetes mirrors both states in taints, which may be all that an imported table has.
        coalesce(cordoned, contains(taints::VARCHAR, '"node.kubernetes.io/unschedulable"')) AS cordoned,
        coalesce(ready, NOT regexp_matches(taints::VARCHAR, '"node\.kubernetes\.io/(not-ready|unreachable)"')) AS ready
    ),
    dense_rank() OVER (ORDER BY node, cpu_capacity_cores, memory_capacity_bytes) AS machine_id,
    max(CASE
        WHEN _store.label(labels, 'eks.amazonaws.com/compute-type') = 'fargate'
            OR contains(taints::VARCHAR, '"eks.amazonaws.com/compute-type"') AND contains(taints::VARCHAR, '"fargate"')
            OR (starts_with(node, 'fargate-') AND instance_type IS NULL)
            OR contains(provider_id, '/fargate-')
            THEN 'fargate'
        WHEN _store.label(labels, 'type') IN ('virtual-kubelet', 'virtual-node')
            OR _store.label(labels, 'liqo.io/type') = 'virtual-node'
            OR regexp_matches(taints::VARCHAR, 'virtual-kubelet\.io/|virtual-node\.liqo\.io/')
            OR regexp_matches(node, '^virtual-(kubelet|node-aci)')
            -- The largest machines for rent have under 2,000 vCPUs and 32 TiB.
            OR cpu_capacity_cores >= 2000 OR memory_capacity_bytes > 2 ** 46
            OR (starts_with(node, 'virtual-') AND (cpu_capacity_cores >= 500 OR max_pods >= 1000))
            THEN 'virtual'
    END) OVER (PARTITION BY node) AS set_aside
FROM nodes
WINDOW
    machine AS (PARTITION BY node, cpu_capacity_cores, memory_capacity_bytes ORDER BY start_time),
    later AS (machine ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING),
    earlier AS (machine ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW);
