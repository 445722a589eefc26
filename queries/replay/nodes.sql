-- One row per stretch of a real node in the window, in order. A node that was lost from sight stays until the cluster is next seen.
WITH held AS (
    SELECT
        node.*,
        CASE
            WHEN blind.lost_at IS NULL THEN end_time
            ELSE least(blind.seen_at, lead(start_time) OVER by_time)
        END AS held_until
    FROM known_nodes AS node
    LEFT JOIN replay_blind_spots AS blind ON node.end_clipped AND node.end_time = blind.lost_at
    WINDOW by_time AS (PARTITION BY node ORDER BY start_time)
),
marked AS (
    SELECT
        *,
        coalesce(
            lag(held_until) OVER by_time < start_time OR lag(provider_id) OVER by_time <> provider_id
                OR lag(cpu_capacity_cores) OVER by_time <> cpu_capacity_cores
                OR lag(instance_type) OVER by_time <> instance_type,
            false
        ) AS is_new
    FROM held
    WINDOW by_time AS (PARTITION BY node ORDER BY start_time)
),
lives AS (
    SELECT *, sum(is_new::INTEGER) OVER (PARTITION BY node ORDER BY start_time) AS life FROM marked
),
aged AS (
    SELECT *, min(start_time) OVER (PARTITION BY node, life) AS born FROM lives
),
pod_events AS (
    SELECT node, max(if(end_time <= $start AND end_clipped IS NOT true, end_time, NULL)) AS last_pod_end
    FROM pods
    WHERE workload_kind <> 'DaemonSet'
    GROUP BY node
)
SELECT
    fact.node,
    aged.life,
    epoch_us(aged.born) AS born,
    epoch_us(aged.start_time) AS start,
    coalesce(epoch_us(aged.held_until), $open) AS "end",
    epoch_us(last_pod_end) AS last_pod_end,
    fact.node_group,
    fact.node_group_inferred,
    fact.instance_type,
    fact.zone,
    fact.capacity_type,
    fact.provider_id,
    fact.cpu_capacity_cores,
    fact.memory_capacity_bytes,
    fact.cpu_allocatable_cores,
    fact.memory_allocatable_bytes,
    fact.max_pods,
    fact.gpu_allocatable,
    fact.labels::VARCHAR AS labels,
    fact.annotations::VARCHAR AS annotations,
    fact.taints::VARCHAR AS taints,
    fact.ready IS NOT false AND NOT coalesce(
        regexp_matches(fact.taints::VARCHAR, '"node\.kubernetes\.io/(not-ready|unreachable)"'), false
    ) AS ready,
    fact.cordoned IS true OR coalesce(contains(fact.taints::VARCHAR, '"node.kubernetes.io/unschedulable"'), false) AS cordoned,
    coalesce(regexp_matches(
        fact.taints::VARCHAR, '"(karpenter\.sh/disrupt(ed|ion)|ToBeDeletedByClusterAutoscaler)"'
    ), false) AS doomed,
    fact.price_per_hour,
    fact.price_source,
    fact.currency
FROM node_facts AS fact
JOIN aged ON fact.node = aged.node AND fact.start_time = greatest(aged.start_time, $start)
    AND coalesce(aged.end_time > $start, true)
LEFT JOIN pod_events ON fact.node = pod_events.node
WHERE fact.set_aside IS NULL
ORDER BY fact.node, aged.start_time
