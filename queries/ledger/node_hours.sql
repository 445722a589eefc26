-- One row per node, hour and resource of the window, as `node_capacity` holds them.
CREATE OR REPLACE TEMP TABLE ledger_rows AS
WITH summed AS (
    SELECT
        node, hour, resource,
        max(place_id) AS last_place_id,
        sum(capacity) AS capacity,
        sum(reserved) AS reserved,
        sum(requested) AS all_requested,
        sum(used) AS used,
        sum(idle) AS idle,
        sum(burst) AS burst,
        sum(unallocated) AS all_unallocated,
        sum(daemonset_requested) AS daemonset_requested,
        sum(if(cordoned OR unready, greatest(unallocated, 0), 0)) AS unschedulable,
        sum(stranded_by_pods) AS by_pods,
        sum(stranded_by_cpu) AS by_cpu,
        sum(stranded_by_memory) AS by_memory,
        sum(stranded_by_gpu) AS by_gpu,
        sum(cost) AS cost,
        sum(hours) FILTER (kind = 'node') AS node_hours,
        sum(hours * cordoned::INTEGER) AS cordoned_hours,
        sum(hours * unready::INTEGER) AS unready_hours,
        sum(hours * max_pods) AS pod_slot_hours,
        sum(pod_hours) FILTER (kind <> 'loose') AS pod_hours
    FROM ledger_place_hours
    JOIN ledger_places USING (place_id)
    GROUP BY ALL
),
judged AS (
    SELECT
        *,
        requests_known AND (placement_known OR node_hours IS NULL) AS known,
        if(known, all_requested, NULL) AS requested,
        -- What is left of a subtraction of equal sums is rounding.
        all_requested - (used - burst) - idle AS unmeasured,
        if(known, if(abs(all_unallocated) <= 1e-12 * capacity, 0, all_unallocated), NULL) AS unallocated,
        -- Requests above allocatable in one part of the hour cancel free room in another.
        if(unallocated IS NULL, NULL, greatest(unallocated, 0)) AS free,
        if(free IS NULL, NULL, least(by_pods + by_cpu + by_memory + by_gpu, free)) AS stranded
    FROM summed
    JOIN ledger_resources USING (resource)
)
SELECT
    _store.cluster_name() AS cluster,
    make_timestamptz(hour * 3600000000) AS hour,
    judged.node,
    node_group,
    resource,
    unit,
    capacity,
    reserved,
    requested,
    if(placement_known OR node_hours IS NULL, used, NULL) AS used,
    if(known, idle, NULL) AS idle,
    if(known, burst, NULL) AS burst,
    if(known, if(unmeasured <= 1e-12 * (all_requested + judged.used), 0, unmeasured), NULL) AS unmeasured,
    unallocated,
    stranded,
    if(known, daemonset_requested, NULL) AS daemonset_requested,
    if(free IS NULL, NULL, least(unschedulable, free - stranded)) AS unschedulable,
    CASE WHEN stranded > 0 THEN
        CASE greatest(by_pods, by_cpu, by_memory, by_gpu)
            WHEN by_pods THEN 'pods' WHEN by_cpu THEN 'cpu' WHEN by_memory THEN 'memory' ELSE 'gpu'
        END
    END AS stranded_by,
    cost,
    currency,
    price_source,
    node_group_inferred,
    node_hours,
    cordoned_hours,
    unready_hours,
    pod_slot_hours,
    if(placement_known OR node_hours IS NULL, pod_hours, NULL) AS pod_hours,
    (ledger_hours.end_us - ledger_hours.start_us) / 3.6e9 AS covered_hours,
    gap_hours
FROM judged
JOIN ledger_hours USING (hour)
JOIN ledger_places ON place_id = last_place_id;
