-- One row per stretch of a pod in or just outside the window. Times are microseconds, memory is GiB.
CREATE OR REPLACE TEMP TABLE ledger_pods AS
WITH sampled AS (
    SELECT namespace, pod, min(first_us) AS first_us, max(last_us + step_us) AS held_us,
        max(step_us) AS step_us, any_value({kind: workload_kind, name: workload}) AS top_owner
    FROM _store.series
    GROUP BY ALL
),
stretches AS (
    SELECT
        namespace, pod, uid, workload_kind, workload, node,
        'DaemonSet' IN (workload_kind, coalesce(owner_kind, '')) AS daemonset,
        _store.label(labels, $team_label) AS team,
        epoch_us(start_time) AS start_us,
        coalesce(epoch_us(end_time), 1::BIGINT << 62) AS end_us,
        cpu_request_cores AS cpu,
        memory_request_bytes / 2 ** 30 AS memory,
        gpu_request AS gpu,
        -- A pod that has usage but never a node did not wait: its node is just not known.
        node IS NULL AND (
            count(node) OVER (PARTITION BY namespace, pod) > 0
            OR NOT coalesce(first_us < end_us AND start_us < held_us, false)
        ) AS waiting,
        step_us
    FROM pods
    LEFT JOIN sampled USING (namespace, pod)
    UNION ALL BY NAME
    -- Containers that are known without their pod stand in for it.
    SELECT
        namespace, pod,
        coalesce(top_owner, _store.guessed_workload(pod)).kind AS workload_kind,
        coalesce(top_owner, _store.guessed_workload(pod)).name AS workload,
        workload_kind = 'DaemonSet' AS daemonset,
        start_us, end_us, false AS waiting, step_us
    FROM (
        SELECT namespace, pod, min(epoch_us(start_time)) AS start_us,
            max(coalesce(epoch_us(end_time), 1::BIGINT << 62)) AS end_us
        FROM containers
        ANTI JOIN pods USING (namespace, pod)
        WHERE source <> 'usage'
        GROUP BY ALL
    )
    LEFT JOIN sampled USING (namespace, pod)
)
SELECT
    stretches.* EXCLUDE (step_us) REPLACE (coalesce(stretches.team, workload_teams.team, namespace) AS team),
    -- Samples this close to a pod's life are the rounding of its start and end, or stale.
    greatest(step_us, 300000000) AS margin_us
FROM stretches
LEFT JOIN workload_teams USING (namespace, workload_kind, workload)
WHERE start_us - margin_us < $end_us AND end_us + margin_us > $start_us;
