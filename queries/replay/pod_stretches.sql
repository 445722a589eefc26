-- One row per stretch of a pod that is demand, in order of pod and start.
SELECT pod_id, pod, owner, spec, node, start, "end", last_seen, start_clipped, ready
FROM replay_pods
WHERE NOT set_aside
ORDER BY pod_id, start
