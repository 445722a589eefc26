-- One row: a run, and how many workloads its window has.
SELECT
    *,
    (
        SELECT count(DISTINCT (namespace, workload_kind, workload)) FROM (
            SELECT namespace, workload_kind, workload FROM history.workload_costs WHERE run_id = $run_id
            UNION ALL
            SELECT namespace, workload_kind, workload FROM pods
            WHERE start_time < window_end AND coalesce(end_time, 'infinity') > window_start
        )
    ) AS workloads,
    -- If not, what `node_capacity` holds of the window is from an earlier run.
    EXISTS (FROM history.workload_costs WHERE run_id = $run_id)
        OR EXISTS (FROM history.node_prices WHERE run_id = $run_id) AS accounted
FROM runs
WHERE run_id = $run_id;
