-- One row per stretch of a HorizontalPodAutoscaler.
INSERT INTO hpas BY NAME
SELECT
    cluster, namespace, name AS hpa, start_time, end_time,
    texts['scale_target'] ->> 'kind' AS workload_kind,
    texts['scale_target'] ->> 'name' AS workload,
    amounts['min_replicas'] AS min_replicas,
    amounts['max_replicas'] AS max_replicas,
    amounts['current_replicas'] AS current_replicas,
    amounts['desired_replicas'] AS desired_replicas,
    texts['target_metric'] AS targets
FROM state_objects
WHERE kind = 'hpa';
