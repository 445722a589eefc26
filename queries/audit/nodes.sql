-- TEMP audit_nodes: one row per stretch of a real node, numbered, in the units of the arrays.
CREATE OR REPLACE TEMP TABLE audit_nodes AS
SELECT
    row_number() OVER (ORDER BY node, start_time) - 1 AS stretch,
    dense_rank() OVER (ORDER BY node) - 1 AS node_id,
    dense_rank() OVER (ORDER BY node_group) - 1 AS group_id,
    node,
    node_group,
    node_group_inferred,
    instance_type,
    zone,
    capacity_type,
    provider_id,
    cpu_capacity_cores,
    memory_capacity_bytes,
    labels,
    taints,
    annotations,
    price_source,
    currency,
    price_per_hour,
    epoch_us(start_time) AS start_us,
    epoch_us(end_time) AS end_us,
    coalesce(round(cpu_allocatable_cores * 1000), 0)::BIGINT AS millicores,
    coalesce(memory_allocatable_bytes, 0) AS memory_bytes,
    coalesce(round(gpu_allocatable * 1000), 0)::BIGINT AS milligpus,
    coalesce(max_pods, $default_max_pods)::BIGINT AS slots,
    max_pods IS NOT NULL AS slots_known,
    coalesce(cpu_allocatable_cores > 0 AND memory_allocatable_bytes > 0, false) AS sized,
    ready IS NOT false AND cordoned IS NOT true AS schedulable,
    capacity_type IS NOT DISTINCT FROM 'spot' AS spot
FROM node_facts
WHERE set_aside IS NULL
ORDER BY stretch;
