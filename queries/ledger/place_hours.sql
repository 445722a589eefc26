-- One row per place, hour and resource, from the spans and the kernels' `hour_totals`.
CREATE OR REPLACE TEMP TABLE ledger_place_hours AS
WITH hourly AS (
    SELECT
        place_id, hour, hour_row,
        sum(pods * hours) AS pod_hours,
        [sum(cpu * hours), sum(memory * hours), sum(gpu * hours)] AS requests,
        [sum(daemonset_cpu * hours), sum(daemonset_memory * hours), sum(daemonset_gpu * hours)] AS daemonsets
    FROM ledger_spans
    GROUP BY ALL
),
long AS (
    SELECT
        place_id, hour, hour_row, resource, pod_hours, capacity, allocatable, price, position,
        (least(end_us, (hour + 1) * 3600000000) - greatest(start_us, hour * 3600000000)) / 3.6e9 AS hours,
        requests[position] AS requested,
        daemonsets[position] AS daemonset_requested,
        kind
    FROM hourly
    JOIN ledger_places USING (place_id)
    JOIN ledger_sizes USING (place_id)
    JOIN ledger_resources USING (resource)
    WHERE resource <> 'gpu' OR capacity > 0 OR price > 0 OR requested > 0
)
SELECT
    place_id, hour, resource, hours, pod_hours, daemonset_requested,
    capacity * hours AS capacity,
    (long.capacity - allocatable) * hours AS reserved,
    if(kind = 'loose', claimed, long.requested) AS requested,
    allocatable * hours - long.requested AS unallocated,
    price * hours AS cost,
    used, idle, burst, stranded_by_pods, stranded_by_cpu, stranded_by_memory, stranded_by_gpu
FROM long
JOIN hour_totals USING (hour_row, position)
WHERE kind = 'node' OR pod_hours > 0
    OR hour_row IN (SELECT hour_row FROM hour_totals WHERE used + claimed > 0);
