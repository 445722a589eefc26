-- One row per workload and team of a run, with all that the checks add up. NULL is unknown.
WITH rated AS (
    SELECT
        *,
        -- For requests on no known node, which have no cost.
        sum(cost) OVER run / nullif(sum(requested + burst) FILTER (cost IS NOT NULL) OVER run, 0) AS mean_rate
    FROM history.workload_costs
    WHERE run_id = $run_id
    WINDOW run AS (PARTITION BY resource)
),
charged AS (
    SELECT
        namespace, workload_kind, workload, team,
        bool_or(shared) AS shared,
        sum(requested) FILTER (resource = 'cpu') AS cpu_requested,
        sum(idle) FILTER (resource = 'cpu') AS cpu_idle,
        sum(unmeasured) FILTER (resource = 'cpu') AS cpu_unmeasured,
        sum(requested) FILTER (resource = 'memory') AS memory_requested,
        sum(idle) FILTER (resource = 'memory') AS memory_idle,
        sum(unmeasured) FILTER (resource = 'memory') AS memory_unmeasured,
        coalesce(sum(used) > 0 OR sum(idle) > 0, false) AS measured,
        sum(cost) AS cost,
        sum(idle_cost) AS idle_cost,
        sum(coalesce(cost * unmeasured / nullif(requested + burst, 0), mean_rate * (idle + unmeasured)))
            FILTER (resource <> 'gpu') AS unknown_cost
    FROM rated
    GROUP BY ALL
),
advised AS (
    SELECT
        namespace, workload_kind, workload, team,
        count(current_memory_request_bytes) AS sized_containers,
        count(*) FILTER (oom_kills > 0 OR peak_memory_bytes > coalesce(current_memory_request_bytes, 0)) AS short_containers,
        count(*) FILTER (oom_kills = 0 AND peak_memory_bytes IS NULL) AS unseen_containers
    FROM history.advice
    WHERE run_id = $run_id AND status <> 'ended'
    GROUP BY ALL
),
seen AS (
    SELECT namespace, workload_kind, workload, team, max(last_seen) AS last_seen
    FROM history.recommendations
    WHERE run_id = $run_id
    GROUP BY ALL
),
moved AS (
    SELECT namespace, workload_kind, workload, team, pods_moved FROM history.churn_workloads WHERE run_id = $run_id
)
SELECT *
FROM charged
FULL JOIN advised USING (namespace, workload_kind, workload, team)
FULL JOIN seen USING (namespace, workload_kind, workload, team)
FULL JOIN moved USING (namespace, workload_kind, workload, team)
ORDER BY team, namespace, workload, workload_kind
