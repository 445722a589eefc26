-- TEMP replay_pods: one row per stretch of a pod in or near the window, numbered by what the scheduler would see of it.
-- A pod whose spec was never read borrows that of a replica that was, or else of its workload's template.
CREATE OR REPLACE TEMP TABLE replay_pods AS
WITH replicas AS (
    SELECT * REPLACE (json_merge_patch(constraints, '{"claims": null}') AS constraints) FROM read_pods WHERE lends
),
-- A pod that was lost from sight stays until it, or else the cluster, is next seen.
held AS (
    SELECT lost.namespace, lost.pod, lost.start_time, least(min(blind.seen_at), min(later.start_time)) AS until
    FROM pods AS lost
    JOIN replay_blind_spots AS blind ON lost.end_clipped AND lost.end_time = blind.lost_at
    LEFT JOIN pods AS later
        ON lost.namespace = later.namespace AND lost.pod = later.pod AND later.start_time >= lost.end_time
    GROUP BY ALL
),
aside AS (
    SELECT DISTINCT namespace, pod, uid
    FROM pods
    WHERE node IN (SELECT node FROM known_nodes WHERE set_aside IS NOT NULL)
),
latest_sizes AS (
    SELECT
        namespace,
        workload_kind,
        workload,
        arg_max(cpu_request_cores, (start_time, pod)) AS cores,
        arg_max(memory_request_bytes, (start_time, pod)) AS bytes
    FROM pods
    SEMI JOIN (FROM pods WHERE cpu_request_cores IS NULL OR memory_request_bytes IS NULL)
        USING (namespace, workload_kind, workload)
    GROUP BY ALL
),
near AS (
    SELECT
        own.*,
        if(held.pod IS NULL, own.end_time, held.until) AS held_until,
        owner_kind IS NOT DISTINCT FROM 'Node' OR own.workload_kind = 'Node' OR coalesce(
            own.workload_kind = 'Pod' AND own.namespace = 'kube-system' AND ends_with(own.pod, '-' || node), false
        ) AS is_static,
        aside.pod IS NOT NULL AS set_aside,
        cpu_request_cores IS NULL OR memory_request_bytes IS NULL AS unsized,
        coalesce(cpu_request_cores, latest.cores) AS cores,
        coalesce(memory_request_bytes, latest.bytes) AS bytes
    FROM pods AS own
    LEFT JOIN held ON own.namespace = held.namespace AND own.pod = held.pod AND own.start_time = held.start_time
    LEFT JOIN aside ON own.namespace = aside.namespace AND own.pod = aside.pod AND own.uid IS NOT DISTINCT FROM aside.uid
    LEFT JOIN latest_sizes AS latest
        ON own.namespace = latest.namespace AND own.workload_kind = latest.workload_kind AND own.workload = latest.workload
    WHERE own.start_time < $end + $margin AND coalesce(own.end_time > $start - $margin, true)
),
described AS (
    SELECT
        own.namespace,
        if(is_static, 'Node', own.workload_kind) AS kind,
        if(is_static AND ends_with(own.pod, '-' || own.node), own.pod[:-length(own.node) - 2], own.workload) AS name,
        own.pod,
        own.uid,
        own.owner,
        if(is_static, 'Node', own.owner_kind) AS owner_kind,
        own.node,
        epoch_us(own.start_time) AS start,
        coalesce(epoch_us(own.held_until), $open) AS "end",
        coalesce(epoch_us(own.end_time), $open) AS last_seen,
        own.start_clipped IS true AS start_clipped,
        epoch_us(own.ready_time) AS ready,
        own.start_time < $end AND coalesce(own.end_time > $start, true) AS in_window,
        own.set_aside,
        own.unsized,
        own.cores IS NULL AND own.bytes IS NULL AS sizeless,
        -- The scheduler rounds up; the margin forgives a double such as 0.1 + 0.2.
        coalesce(ceil(own.cores * 1000 - 1e-6), 0)::BIGINT AS millicores,
        coalesce(own.bytes, 0) AS memory_bytes,
        coalesce(round(own.gpu_request * 1000), 0)::BIGINT AS milligpus,
        seen.pod IS NOT NULL OR replica.pod IS NOT NULL OR template.workload IS NOT NULL AS spec_seen,
        _store.filled_in(own.labels, coalesce(replica.labels, template.labels::JSON)) AS all_labels,
        if(
            regexp_matches(all_labels::VARCHAR, 'pod.name|pod.index|controller.uid|job.name'),
            json_merge_patch(all_labels, $own_labels::JSON),
            all_labels
        )::VARCHAR AS pod_labels,
        _store.filled_in(own.annotations, coalesce(replica.annotations, template.annotations::JSON))::VARCHAR AS pod_annotations,
        coalesce(own.tolerations, replica.tolerations, template.tolerations::JSON)::VARCHAR AS pod_tolerations,
        -- The affinity of a DaemonSet's pod names its node, and its template's does not.
        CASE
            WHEN own.workload_kind = 'DaemonSet' AND daemon.workload IS NOT NULL THEN daemon.constraints
            WHEN own.workload_kind = 'DaemonSet' THEN json_merge_patch(
                _store.filled_in(own.constraints, replica.constraints), '{"affinity": null}'
            )::VARCHAR
            ELSE _store.filled_in(own.constraints, coalesce(replica.constraints, template.constraints::JSON))::VARCHAR
        END AS pod_constraints,
        daemon.workload IS NOT NULL AS has_template
    FROM near AS own
    LEFT JOIN read_pods AS seen ON (own.namespace, own.pod) = (seen.namespace, seen.pod)
    LEFT JOIN replicas AS replica
        ON own.namespace = replica.namespace AND own.workload_kind = replica.workload_kind
        AND own.workload = replica.workload AND seen.pod IS NULL
    LEFT JOIN pod_templates AS daemon
        ON own.namespace = daemon.namespace AND own.workload_kind = daemon.workload_kind
        AND own.workload = daemon.workload
    LEFT JOIN pod_templates AS template
        ON own.namespace = template.namespace AND own.workload_kind = template.workload_kind
        AND own.workload = template.workload AND seen.pod IS NULL
)
SELECT
    dense_rank() OVER (ORDER BY namespace, pod, uid) AS pod_id,
    dense_rank() OVER (
        ORDER BY set_aside, namespace, kind, name, millicores, memory_bytes, milligpus, spec_seen,
            pod_labels, pod_annotations, pod_tolerations, pod_constraints
    ) - 1 AS spec,
    * EXCLUDE (all_labels)
FROM described;
