-- One row per place where pods run: a stretch of a node, a node that `nodes` lacks, or no known node.
CREATE OR REPLACE TEMP TABLE ledger_places AS
WITH places AS (
    SELECT
        'node' AS kind,
        node, node_group, node_group_inferred, max_pods, price_source, currency,
        greatest(epoch_us(start_time), $start_us) AS start_us,
        least(epoch_us(end_time), $end_us) AS end_us,
        coalesce(cordoned, false) AS cordoned,
        NOT coalesce(ready, true) AS unready,
        coalesce(cpu_capacity_cores, cpu_allocatable_cores) AS cpu_capacity,
        coalesce(cpu_allocatable_cores, cpu_capacity_cores) AS cpu_allocatable,
        coalesce(memory_capacity_bytes, memory_allocatable_bytes) / 2 ** 30 AS memory_capacity,
        coalesce(memory_allocatable_bytes, memory_capacity_bytes) / 2 ** 30 AS memory_allocatable,
        coalesce(gpu_allocatable, 0) AS gpu_allocatable,
        cpu_capacity_cores + cpu_allocatable_cores + memory_capacity_bytes + memory_allocatable_bytes
            IS NULL AS size_incomplete,
        cpu_price_per_hour, memory_price_per_hour, gpu_price_per_hour
    FROM node_facts
    WHERE set_aside IS NULL
    UNION ALL BY NAME
    SELECT
        'unknown' AS kind,
        node,
        greatest(min(start_us), $start_us) AS start_us,
        least(max(end_us), $end_us) AS end_us
    FROM ledger_pods
    ANTI JOIN nodes USING (node)
    WHERE NOT waiting
    GROUP BY node
    UNION ALL BY NAME
    -- Usage with no pod. Nothing shows that such a container exists but its samples.
    SELECT 'loose' AS kind, $start_us AS start_us, $end_us AS end_us
),
-- Each node's hours are numbered in a row, from its first to its last.
lives AS (
    SELECT
        node,
        (max(end_us) - 1) // 3600000000 + 1 AS end_hour,
        sum(end_hour - min(start_us) // 3600000000) OVER (ORDER BY node)::BIGINT - end_hour AS hour_base
    FROM places
    WHERE start_us < end_us
    GROUP BY node
)
SELECT row_number() OVER (ORDER BY places.node, start_us, kind) AS place_id, places.*, end_hour, hour_base
FROM places
JOIN lives ON places.node IS NOT DISTINCT FROM lives.node
WHERE start_us < end_us;

-- One row per place and resource.
CREATE OR REPLACE TEMP TABLE ledger_sizes AS
SELECT *, price / nullif(capacity, 0) AS rate
FROM (
    SELECT place_id, unnest([
        {resource: 'cpu', capacity: cpu_capacity, allocatable: cpu_allocatable, price: cpu_price_per_hour},
        {resource: 'memory', capacity: memory_capacity, allocatable: memory_allocatable, price: memory_price_per_hour},
        {resource: 'gpu', capacity: gpu_allocatable, allocatable: gpu_allocatable, price: gpu_price_per_hour}
    ], recursive := true)
    FROM ledger_places
);
