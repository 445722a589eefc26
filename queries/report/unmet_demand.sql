-- One row per workload whose pods waited for a node, longest first.
SELECT *, count(*) OVER () AS out_of
FROM history.unmet_demand
WHERE run_id = $run_id
ORDER BY pod_hours DESC, namespace, workload, workload_kind
LIMIT $most;
