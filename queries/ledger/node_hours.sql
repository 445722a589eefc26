-- One row per node, hour and resource of the window, from the spans and the kernels' `hour_totals`.
CREATE OR REPLACE TEMP TABLE ledger_rows AS
WITH hourly AS (
    SELECT
        hour_row,
        any_value(hour) AS hour,
        max(place_id) AS last_place_id,
        steady_sum(if(kind = 'node', hours, NULL)) AS node_hours,
        steady_sum(hours * cordoned::INTEGER) AS cordoned_hours,
        steady_sum(hours * unready::INTEGER) AS unready_hours,
        steady_sum(hours * max_pods) AS pod_slot_hours,
        steady_sum(if(kind = 'loose', NULL, hours * pods)) AS pod_hours,
        [steady_sum(hours * cpu_capacity), steady_sum(hours * memory_capacity), steady_sum(hours * gpu_allocatable)] AS capacities,
        [steady_sum(hours * cpu_allocatable), steady_sum(hours * memory_allocatable), steady_sum(hours * gpu_allocatable)] AS allocatables,
        [steady_sum(hours * cpu), steady_sum(hours * memory), steady_sum(hours * gpu)] AS requests,
        [steady_sum(hours * daemonset_cpu), steady_sum(hours * daemonset_memory), steady_sum(hours * daemonset_gpu)] AS daemonsets,
        [steady_sum(hours * cpu_price_per_hour), steady_sum(hours * memory_price_per_hour), steady_sum(hours * gpu_price_per_hour)] AS costs,
        [
            steady_sum(closed_hours * greatest(cpu_allocatable - cpu, 0)),
            steady_sum(closed_hours * greatest(memory_allocatable - memory, 0)),
            steady_sum(closed_hours * greatest(gpu_allocatable - gpu, 0))
        ] AS closed
    FROM (SELECT *, if(cordoned OR unready, hours, 0) AS closed_hours FROM ledger_spans JOIN ledger_places USING (place_id))
    GROUP BY hour_row
),
summed AS (
    SELECT
        * EXCLUDE (capacities, allocatables, requests, daemonsets, costs, closed),
        capacities[position] AS capacity,
        capacity - allocatables[position] AS reserved,
        requests[position] + claimed AS all_requested,
        allocatables[position] - all_requested AS all_unallocated,
        daemonsets[position] AS daemonset_requested,
        closed[position] AS unschedulable,
        costs[position] AS cost
    FROM hour_totals
    JOIN hourly USING (hour_row)
    WHERE CASE
        WHEN position = 3 THEN capacities[3] > 0 OR costs[3] > 0 OR requests[3] > 0
        ELSE node_hours > 0 OR pod_hours > 0 OR hour_row IN (SELECT hour_row FROM hour_totals WHERE claimed + used > 0)
    END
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
        if(free IS NULL, NULL, least(stranded_by_pods + stranded_by_cpu + stranded_by_memory + stranded_by_gpu, free)) AS stranded
    FROM summed
    JOIN ledger_resources USING (position)
)
SELECT
    _store.cluster_name() AS cluster,
    make_timestamptz(hour * 3600000000) AS hour,
    node,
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
        CASE greatest(stranded_by_pods, stranded_by_cpu, stranded_by_memory, stranded_by_gpu)
            WHEN stranded_by_pods THEN 'pods' WHEN stranded_by_cpu THEN 'cpu' WHEN stranded_by_memory THEN 'memory' ELSE 'gpu'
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
JOIN ledger_places ON place_id = last_place_id
ORDER BY judged.hour, last_place_id, position;
