-- One row per day, container of a workload, and resource, from the cells and the kernels' `day_totals`.
-- The container is NULL for the part of pods' requests that no container explains.
CREATE OR REPLACE TEMP TABLE ledger_charges AS
WITH cell_days AS MATERIALIZED (
    SELECT
        slice_id, day, resource, container, request_unknown, used, idle, burst,
        if(
            standing,
            request * (least(end_us, (day + 1) * 86400000000) - greatest(start_us, day * 86400000000)) / 3.6e9,
            claimed
        ) AS requested
    FROM (SELECT *, unnest(range(first_day, end_day)) AS day FROM ledger_cells JOIN ledger_resources USING (resource)) AS cells
    JOIN day_totals ON day_row = day_base + day AND day_totals.position = cells.position
),
pod_days AS (
    SELECT
        slice_id, day, resource,
        request * (least(end_us, (day + 1) * 86400000000) - greatest(start_us, day * 86400000000)) / 3.6e9 AS whole
    FROM (
        SELECT *, unnest(range(start_us // 86400000000, (end_us - 1) // 86400000000 + 1)) AS day
        FROM (UNPIVOT ledger_slices ON cpu, memory, gpu INTO NAME resource VALUE request)
        WHERE NOT loose AND request > 0
    )
),
unexplained AS (
    SELECT
        slice_id, day, resource, false AS request_unknown, 0 AS used, 0 AS idle, 0 AS burst,
        whole - coalesce(explained, 0) AS requested
    FROM pod_days
    LEFT JOIN (SELECT slice_id, day, resource, steady_sum(requested) AS explained FROM cell_days GROUP BY ALL)
        USING (slice_id, day, resource)
    WHERE whole - coalesce(explained, 0) > 1e-12 * whole
),
shared_namespaces AS (
    SELECT DISTINCT namespace
    FROM (SELECT DISTINCT namespace FROM ledger_slices)
    JOIN unnest($shared_namespaces::VARCHAR[]) AS patterns (pattern) ON namespace GLOB pattern
)
SELECT
    day, namespace, workload_kind, workload, container, team, resource, price_source,
    daemonset OR namespace IN (FROM shared_namespaces) AS shared,
    capacity IS NOT NULL AS on_node,
    node IS NULL AS nodeless,
    bool_and(request_unknown) AS request_unknown,
    steady_sum(requested) AS requested,
    steady_sum(used) AS used,
    steady_sum(idle) AS idle,
    steady_sum(burst) AS burst,
    steady_sum((requested + burst) * rate) AS cost,
    steady_sum(idle * rate) AS idle_cost
FROM (FROM cell_days UNION ALL BY NAME FROM unexplained)
JOIN ledger_slices USING (slice_id)
JOIN ledger_places USING (place_id)
JOIN ledger_sizes USING (place_id, resource)
WHERE NOT loose OR requested + used > 0
GROUP BY ALL;
