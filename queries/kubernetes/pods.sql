-- One row per stretch of a sighted pod with one node, size and resize status. Its last labels hold.
WITH sized AS (
    SELECT
        *,
        from_json(facts, '{
            "uid": "VARCHAR", "node": "VARCHAR", "resize_status": "VARCHAR",
            "cpu_request_cores": "DOUBLE", "memory_request_bytes": "BIGINT", "gpu_request": "DOUBLE"
        }') AS size,
        min((facts ->> 'ready_time')::TIMESTAMPTZ) OVER (PARTITION BY namespace, name, uid) AS ready_time
    FROM sighted_stretches
    WHERE kind = 'Pod' AND start_time < end_time
),
marked AS (
    SELECT
        *,
        start_time IS DISTINCT FROM lag(end_time) OVER by_time
            OR start_clipped OR size IS DISTINCT FROM lag(size) OVER by_time AS opens
    FROM sized
    WINDOW by_time AS (PARTITION BY namespace, name ORDER BY start_time)
),
numbered AS (
    SELECT *, sum(opens::INTEGER) OVER (PARTITION BY namespace, name ORDER BY start_time) AS stretch
    FROM marked
),
stretches AS (
    SELECT
        namespace,
        name AS pod,
        min(start_time) AS start_time,
        max(end_time) AS end_time,
        arg_min(start_clipped, start_time) AS start_clipped,
        arg_max(end_clipped, start_time) AS end_clipped,
        min(ready_time) AS ready_time,
        unnest(any_value(size)),
        unnest(from_json(arg_max(facts, start_time), '{
            "owner_kind": "VARCHAR", "owner": "VARCHAR",
            "labels": "JSON", "annotations": "JSON", "tolerations": "JSON", "constraints": "JSON"
        }'))
    FROM numbered
    GROUP BY namespace, name, stretch
),
owned AS (
    SELECT
        own.*,
        own.owner_kind IN ('ReplicaSet', 'Job', 'ReplicationController') AND seen.name IS NULL AS unseen,
        regexp_replace(own.owner, '-[^-]*$', '') AS stem,
        regexp_extract(own.owner, '-([^-]*)$', 1) AS suffix,
        CASE
            -- A static pod names its node as its owner, but shares nothing with the others there.
            WHEN own.owner IS NULL OR own.owner_kind = 'Node' THEN {kind: 'Pod', name: pod}
            WHEN seen.owner IS NOT NULL THEN {kind: seen.owner_kind, name: seen.owner}
            WHEN NOT unseen THEN {kind: own.owner_kind, name: own.owner}
            WHEN own.owner_kind = 'ReplicaSet' AND suffix = (labels ->> 'rollouts-pod-template-hash')
                THEN {kind: 'Rollout', name: stem}
            WHEN own.owner_kind = 'ReplicaSet' AND (
                suffix = (labels ->> 'pod-template-hash')
                OR regexp_full_match(suffix, '.*\d.*|[^aeiou]{5,}')
            ) THEN {kind: 'Deployment', name: stem}
            WHEN own.owner_kind = 'Job' AND regexp_full_match(suffix, '\d{8}|1\d{9}')
                THEN {kind: 'CronJob', name: stem}
            WHEN own.owner_kind = 'ReplicationController' AND regexp_full_match(suffix, '\d+')
                THEN {kind: 'DeploymentConfig', name: stem}
            ELSE {kind: own.owner_kind, name: own.owner}
        END AS top_owner
    FROM stretches AS own
    LEFT JOIN _store.controllers AS seen
        ON own.namespace = seen.namespace AND own.owner_kind = seen.kind AND own.owner = seen.name
)
SELECT
    * EXCLUDE (unseen, stem, suffix, top_owner),
    top_owner.kind AS workload_kind,
    top_owner.name AS workload,
    coalesce(unseen, false) AS workload_guessed
FROM owned;
