-- One row per container of a pod that the recommender could remember at some time from
-- $first_now_us to $now_us, in feeding order.
-- A pod name that was gone for a minute, and came back with another uid, has a row for each life.
WITH stretches AS (
    SELECT
        namespace, pod, workload_kind, workload, owner, owner_kind, node, start_clipped, end_clipped, ready_time,
        epoch_us(start_time) AS start_us,
        coalesce(epoch_us(end_time), $forever) AS end_us,
        uid <> lag(uid IGNORE NULLS) OVER by_time
            AND start_time >= lag(end_time) OVER by_time + INTERVAL 1 MINUTE AS reborn
    FROM pods
    WINDOW by_time AS (PARTITION BY namespace, pod ORDER BY start_time)
),
lives AS (
    SELECT
        namespace,
        pod,
        -- A pulled row is stamped with the start of its minute.
        if(life = 0, $never, min(start_us) // 60000000 * 60000000) AS from_us,
        min(start_us) AS pod_start_us,
        max(end_us) AS pod_end_us,
        if(arg_min(start_clipped IS true, start_us), NULL, coalesce(min(start_us) FILTER (node IS NOT NULL), pod_start_us)) AS pod_bound_us,
        epoch_us(min(ready_time)) AS pod_ready_us,
        bool_or(start_us <= $now_us AND $now_us < end_us) AS pod_live,
        max(end_us) <= $now_us AND last(end_clipped ORDER BY start_us) IS NOT true AS pod_gone,
        arg_max(owner, start_us) AS owner,
        arg_max(owner_kind, start_us) AS owner_kind,
        arg_max({kind: workload_kind, name: workload}, start_us) AS top_owner
    FROM (
        SELECT *, count(*) FILTER (reborn) OVER (PARTITION BY namespace, pod ORDER BY start_us) AS life
        FROM stretches
    )
    GROUP BY namespace, pod, life
),
sizes AS (
    SELECT DISTINCT ON (namespace, pod, container)
        namespace, pod, container, cpu_request_cores, memory_request_bytes, memory_limit_bytes,
        epoch_us(start_time) AS sized_us,
        source <> 'usage' AND sized_us <= $now_us AND coalesce($now_us < epoch_us(end_time), true) AS declared
    FROM containers
    WHERE epoch_us(start_time) < $now_us + 60000000
    ORDER BY sized_us <= $now_us DESC, sized_us DESC
),
members AS (
    SELECT namespace, pod, container, max(series_id) AS series_id, max(step_us) AS step_us,
        min(first_us) AS first_us, max(last_us) AS last_us
    FROM (
        SELECT namespace, pod, container, series_id, step_us, first_us, last_us FROM _store.series
        UNION ALL
        SELECT namespace, pod, container, NULL, NULL, epoch_us(timestamp), epoch_us(timestamp) FROM ooms
        UNION ALL
        SELECT namespace, pod, container, NULL, NULL, $now_us, $now_us FROM sizes WHERE declared
        UNION ALL
        SELECT namespace, pod, container, NULL, NULL, greatest(epoch_us(start_time), $first_now_us), $now_us
        FROM containers
        WHERE $first_now_us < $now_us AND source <> 'usage' AND coalesce($first_now_us < epoch_us(end_time), true)
    )
    WHERE first_us <= $now_us AND last_us >= $start_us
    GROUP BY namespace, pod, container
),
sampled_pods AS (
    SELECT namespace, pod, any_value({kind: workload_kind, name: workload}) AS top
    FROM _store.series
    GROUP BY ALL
),
unsampled AS (SELECT DISTINCT namespace, pod FROM members WHERE series_id IS NULL),
owned AS (
    SELECT
        members.*,
        lives.* EXCLUDE (namespace, pod, top_owner),
        sizes.* EXCLUDE (namespace, pod, container),
        coalesce(sampled_pods.top, lives.top_owner, borrowed.top) AS top
    FROM members
    LEFT JOIN sampled_pods USING (namespace, pod)
    LEFT JOIN lives USING (namespace, pod)
    LEFT JOIN sizes USING (namespace, pod, container)
    LEFT JOIN borrowed_workloads('unsampled', 'sampled_pods') AS borrowed USING (namespace, pod)
    ANTI JOIN (FROM containers WHERE role <> 'app') AS other
        ON (other.namespace, other.pod, other.container) = (members.namespace, members.pod, members.container)
),
-- VPA groups pods by their whole set of labels, which a StatefulSet's pods do not share.
grouped AS (
    SELECT
        *,
        CASE
            WHEN coalesce(owner_kind, top.kind) IN ('StatefulSet', 'Pod', 'Node') THEN pod
            WHEN top.kind = 'DaemonSet' THEN top.name
            ELSE coalesce(owner, regexp_replace(pod, '-[^-]*$', ''))
        END AS pod_set,
        max(last_us + coalesce(step_us, 0)) OVER (PARTITION BY namespace, top, container, pod_set) AS set_last_us
    FROM owned
)
SELECT
    namespace,
    top.kind AS workload_kind,
    top.name AS workload,
    container,
    pod,
    pod_set,
    coalesce(series_id, -1) AS series_id,
    coalesce(step_us, 60000000) AS step_us,
    first_us,
    last_us,
    coalesce(from_us, $never) AS from_us,
    pod_start_us,
    pod_end_us,
    pod_bound_us,
    pod_ready_us,
    pod_live,
    pod_gone,
    coalesce(declared, false) AS declared,
    coalesce(sized_us, $never) AS sized_us,
    round(cpu_request_cores * 1000)::BIGINT AS cpu_request,
    memory_request_bytes AS memory_request,
    memory_limit_bytes AS memory_limit
FROM grouped
QUALIFY max(set_last_us) OVER (PARTITION BY namespace, pod, container) > $forgotten_us
ORDER BY namespace, pod, container, from_us;
