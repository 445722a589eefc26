-- One row per VPA object and imported checkpoint, oldest first, since the oldest VPA of a workload wins.
-- A snapshot's checkpoints are left out: they would put the live VPA's state in place of our history.
SELECT kind, coalesce(namespace, 'default') AS namespace, name, manifest
FROM manifests
WHERE kind = 'VerticalPodAutoscaler' OR (kind = 'VerticalPodAutoscalerCheckpoint' AND source = 'import')
ORDER BY manifest ->> '$.metadata.creationTimestamp', name;
