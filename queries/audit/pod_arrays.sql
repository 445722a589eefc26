-- One row per stretch of a pod, in order.
SELECT spec, pod_id, node_id, start_us, end_us, born_us, millicores, memory_bytes, milligpus, 1::BIGINT AS slots, sized
FROM audit_pods
ORDER BY pod_row
