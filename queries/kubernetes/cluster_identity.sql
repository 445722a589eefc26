-- At most one row: the uid of kube-system in the last snapshot, which is as old as its cluster.
SELECT manifest ->> '$.metadata.uid' AS uid
FROM manifests
WHERE kind = 'Namespace' AND name = 'kube-system' AND source = 'snapshot';
