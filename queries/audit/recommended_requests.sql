-- One row per stretch of a pod, in order: its effective requests, had its containers VPA's targets.
-- A container with no target keeps its request, and so does the pod's overhead.
WITH members AS (
    SELECT DISTINCT ON (pod_row, member.container)
        own.pod_row,
        own.namespace,
        own.workload_kind,
        own.workload,
        member.container,
        member.role = 'init' AS is_init,
        member.source = 'usage' AS sampled,
        ceil(member.cpu_request_cores * 1000 - 1e-6)::BIGINT AS cpu,
        member.memory_request_bytes AS memory
    FROM audit_pods AS own
    JOIN containers AS member
        ON own.namespace = member.namespace AND own.pod = member.pod
        AND epoch_us(member.start_time) < own.end_us
        AND coalesce(epoch_us(member.end_time) > own.start_us, true)
    ORDER BY member.start_time DESC
),
sums AS (
    SELECT
        pod_row,
        resource,
        greatest(sum(request) FILTER (NOT is_init), max(request) FILTER (is_init), 0) AS today,
        greatest(sum(coalesce(target, request)) FILTER (NOT is_init), max(request) FILTER (is_init), 0) AS advised,
        bool_or(sampled AND request IS NULL AND target IS NOT NULL) AS unknown_replaced,
        bool_or(sampled AND request IS NULL AND target IS NULL) AS unknown_kept
    FROM (
        SELECT *, 'cpu' AS resource, cpu AS request FROM members
        UNION ALL SELECT *, 'memory', memory FROM members
    )
    LEFT JOIN (FROM recommendations WHERE reason <> 'no-samples')
        USING (namespace, workload_kind, workload, container, resource)
    GROUP BY ALL
),
advised AS (
    SELECT
        pod_row,
        resource,
        if(resource = 'cpu', millicores, memory_bytes) AS held,
        CASE
            WHEN unknown_kept AND unknown_replaced THEN greatest(held, advised)
            WHEN unknown_replaced THEN advised
            ELSE advised + greatest(held - today, 0)
        END AS amount
    FROM sums
    JOIN audit_pods USING (pod_row)
)
SELECT
    coalesce(max(amount) FILTER (resource = 'cpu'), any_value(millicores))::BIGINT AS millicores,
    coalesce(max(amount) FILTER (resource = 'memory'), any_value(memory_bytes))::BIGINT AS memory_bytes,
    any_value(milligpus) AS milligpus,
    1::BIGINT AS slots
FROM audit_pods
LEFT JOIN advised USING (pod_row)
GROUP BY pod_row
ORDER BY pod_row
