-- One row per workload whose pods waited for a node.
SELECT
    namespace, workload_kind, workload,
    arg_max(team, start_us) AS team,
    count(DISTINCT (pod, uid)) AS pods,
    steady_sum(hours) AS pod_hours,
    steady_sum(cpu * hours) AS cpu_core_hours,
    steady_sum(memory * hours) AS memory_gib_hours,
    steady_sum(gpu * hours) AS gpu_hours
FROM (SELECT *, (least(end_us, $end_us) - greatest(start_us, $start_us)) / 3.6e9 AS hours FROM ledger_pods)
WHERE waiting AND hours > 0
GROUP BY ALL
ORDER BY pod_hours DESC, namespace, workload_kind, workload;
