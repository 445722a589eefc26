-- One row per container of a workload, and hour. These totals outlive pruned samples.
CREATE MACRO _store.hourly_totals(first_minute, end_minute) AS TABLE
WITH held AS (
    SELECT
        *,
        minute::BIGINT * 60000000 + micros AS time_us,
        least(step_us, lead(time_us) OVER (PARTITION BY series_id ORDER BY time_us) - time_us) / 3.6e9 AS hours,
        memory_pages * 4096 + memory_remainder AS memory_bytes
    FROM _store.samples
    JOIN _store.series USING (series_id)
    WHERE minute >= first_minute AND minute < end_minute
)
SELECT
    make_timestamptz(minute // 60 * 3600000000) AS hour,
    namespace,
    workload_kind,
    workload,
    container,
    count(*) AS samples,
    sum(hours) AS container_hours,
    sum(cpu_cores * hours) AS cpu_core_hours,
    sum(memory_bytes * hours) / 2 ** 30 AS memory_gib_hours,
    max(cpu_cores) AS peak_cpu_cores,
    max(memory_bytes) AS peak_memory_bytes
FROM held
GROUP BY ALL;

CREATE TABLE _store.usage_hours AS SELECT * FROM _store.hourly_totals(0, 0);

CREATE VIEW main.usage_hours AS
WITH live AS (FROM _store.hourly_totals(0, 2147483647))
SELECT
    (SELECT coalesce(cluster, 'default') FROM _store.database) AS cluster,
    hour,  -- The start of the hour. A sample counts wholly in the hour of its timestamp.
    namespace,
    workload_kind,
    workload,
    container,
    samples,  -- Rows of `usage`, over all its pods.
    container_hours,  -- The time for which those samples held.
    cpu_core_hours,  -- CPU used.
    memory_gib_hours,  -- Memory used.
    peak_cpu_cores,  -- The highest sample of any one pod.
    peak_memory_bytes  -- The highest sample of any one pod.
FROM (
    -- A pruned hour may have been pulled again in part.
    FROM (SELECT *, true AS is_live FROM live UNION ALL SELECT *, false FROM _store.usage_hours)
    QUALIFY row_number() OVER (
        PARTITION BY hour, namespace, workload_kind, workload, container
        ORDER BY samples DESC, is_live DESC
    ) = 1
);
