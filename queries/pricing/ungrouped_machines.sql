-- One row per machine with no group, and set of taints that it had, with how long it had them.
SELECT
    machine_id,
    max(instance_type) AS instance_type,
    max(coalesce(cpu_capacity_cores, cpu_allocatable_cores)) AS cores,
    max(coalesce(memory_capacity_bytes, memory_allocatable_bytes)) AS memory_bytes,
    coalesce(max(gpu_allocatable), 0) AS gpus,
    coalesce(taints::VARCHAR, '[]') AS taints,
    sum(epoch(coalesce(end_time, greatest(start_time, $end))) - epoch(start_time)) AS seconds
FROM known_nodes
WHERE node_group IS NULL AND set_aside IS NULL
GROUP BY machine_id, known_nodes.taints
ORDER BY machine_id, taints;
