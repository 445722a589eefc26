-- TEMP audit_pods: one row per stretch of a pod that waited or ran on a real node, clipped to the window.
-- A pod whose spec was never read borrows that of a replica that was, or else of its workload's template.
CREATE OR REPLACE TEMP TABLE audit_pods AS
WITH aged AS (
    SELECT
        *,
        min(CASE
            WHEN start_clipped THEN coalesce(epoch_us(ready_time), 0)
            ELSE epoch_us(start_time)
        END) OVER (PARTITION BY namespace, pod, uid) AS born_us
    FROM pods
),
described AS (
    SELECT
        own.namespace,
        own.workload_kind,
        own.workload,
        own.pod,
        coalesce(home.node_id, -1) AS node_id,
        epoch_us(greatest(own.start_time, $start)) AS start_us,
        epoch_us(least(own.end_time, $end)) AS end_us,
        own.born_us,
        -- The scheduler rounds up; the margin forgives a double such as 0.1 + 0.2.
        coalesce(ceil(own.cpu_request_cores * 1000 - 1e-6), 0)::BIGINT AS millicores,
        coalesce(own.memory_request_bytes, 0) AS memory_bytes,
        coalesce(round(own.gpu_request * 1000), 0)::BIGINT AS milligpus,
        own.cpu_request_cores IS NOT NULL AND own.memory_request_bytes IS NOT NULL AS sized,
        CASE
            WHEN own.workload_kind IN ('DaemonSet', 'Node') THEN own.workload_kind
            WHEN own.owner_kind IS NOT NULL THEN own.owner_kind
            WHEN own.workload_kind = 'Pod' AND ends_with(own.pod, '-' || own.node) THEN 'Node'
            WHEN own.workload_kind = 'Pod' AND own.workload_guessed IS NOT true THEN 'Pod'
        END AS controller,
        seen.pod IS NOT NULL OR replica.pod IS NOT NULL OR template.workload IS NOT NULL AS fully_seen,
        _store.filled_in(own.labels, coalesce(replica.labels, template.labels::JSON))::VARCHAR AS pod_labels,
        _store.filled_in(own.annotations, coalesce(replica.annotations, template.annotations::JSON))::VARCHAR AS pod_annotations,
        coalesce(own.tolerations, replica.tolerations, template.tolerations::JSON)::VARCHAR AS pod_tolerations,
        -- A DaemonSet's affinity names each pod's node, and would only make its pods look unlike.
        if(
            controller IN ('DaemonSet', 'Node'),
            NULL,
            _store.filled_in(own.constraints, coalesce(replica.constraints, template.constraints::JSON))::VARCHAR
        ) AS pod_constraints
    FROM aged AS own
    LEFT JOIN (SELECT DISTINCT node, node_id FROM audit_nodes) AS home ON own.node = home.node
    LEFT JOIN read_pods AS seen ON (own.namespace, own.pod) = (seen.namespace, seen.pod)
    LEFT JOIN (FROM read_pods WHERE lends) AS replica
        ON own.namespace = replica.namespace AND own.workload_kind = replica.workload_kind
        AND own.workload = replica.workload AND seen.pod IS NULL
    LEFT JOIN pod_templates AS template
        ON own.namespace = template.namespace AND own.workload_kind = template.workload_kind
        AND own.workload = template.workload AND seen.pod IS NULL
    WHERE own.start_time < $end AND coalesce(own.end_time, $end) > $start
        AND (own.node IS NULL OR home.node IS NOT NULL)
)
SELECT
    row_number() OVER (ORDER BY start_us, node_id, namespace, pod) - 1 AS pod_row,
    dense_rank() OVER (ORDER BY namespace, pod) - 1 AS pod_id,
    dense_rank() OVER (
        ORDER BY namespace, workload, controller, fully_seen, pod_labels, pod_annotations, pod_tolerations, pod_constraints
    ) - 1 AS spec,
    *
FROM described
ORDER BY pod_row;
