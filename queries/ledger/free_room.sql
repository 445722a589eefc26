-- One row per span of a node that could take pods, with its free room; NaN for a limit that it lacks.
-- A node that holds only DaemonSets is empty: nothing has run out there.
SELECT
    hour_row,
    hour // 24 AS day,
    hours,
    coalesce(max_pods - pods, 'NaN'::DOUBLE) AS free_pods,
    coalesce(cpu_allocatable - cpu, 'NaN') AS free_cpu,
    coalesce(memory_allocatable - memory, 'NaN') AS free_memory,
    if(gpu_allocatable > 0, gpu_allocatable - gpu, 'NaN') AS free_gpu
FROM ledger_spans
JOIN ledger_places USING (place_id)
WHERE kind = 'node' AND NOT cordoned AND NOT unready
    AND (tenants > 0 OR least(free_pods, free_cpu, free_memory) <= 0);
