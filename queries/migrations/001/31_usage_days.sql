-- One row per container of a workload, and UTC day. These totals outlive pruned samples.
CREATE VIEW main.usage_days AS
SELECT
    cluster,
    make_timestamptz(epoch_us(hour) // 86400000000 * 86400000000) AS day,  -- The start of the day.
    namespace,
    workload_kind,
    workload,
    container,
    sum(samples)::BIGINT AS samples,  -- Rows of `usage`, over all its pods.
    sum(container_hours) AS container_hours,  -- The time for which those samples held.
    sum(cpu_core_hours) AS cpu_core_hours,  -- CPU used.
    sum(memory_gib_hours) AS memory_gib_hours,  -- Memory used.
    max(peak_cpu_cores) AS peak_cpu_cores,  -- The highest sample of any one pod.
    max(peak_memory_bytes) AS peak_memory_bytes  -- The highest sample of any one pod.
FROM main.usage_hours
GROUP BY ALL;
