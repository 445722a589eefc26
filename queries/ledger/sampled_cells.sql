-- One row per cell that has a series, as the kernels take it.
SELECT
    cpu.series_id, cpu.slice_id, cpu.start_us, cpu.end_us, cpu.step_us, cpu.day_base, hour_base,
    kind = 'loose' AS loose,
    cpu.request AS cpu_request, memory.request AS memory_request,
    cpu.pod_request AS cpu_pod_request, memory.pod_request AS memory_pod_request,
    cpu.role AS cpu_role, memory.role AS memory_role
FROM ledger_cells AS cpu
JOIN ledger_cells AS memory USING (cell_id)
JOIN ledger_places ON ledger_places.place_id = cpu.place_id
WHERE cpu.resource = 'cpu' AND memory.resource = 'memory' AND cpu.series_id IS NOT NULL
ORDER BY cell_id;
