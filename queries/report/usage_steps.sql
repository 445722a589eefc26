-- One row per chosen container and step of its chart: the highest and the mean sample of any pod, the highest request, and OOM kills.
WITH chosen AS (
    SELECT unnest($containers::STRUCT(chart INTEGER, namespace VARCHAR, workload_kind VARCHAR, workload VARCHAR, container VARCHAR)[], recursive := true)
),
samples AS NOT MATERIALIZED (
    SELECT *, epoch_us(timestamp) AS time_us
    FROM usage
    JOIN chosen USING (namespace, workload_kind, workload, container)
    WHERE timestamp >= $window_start AND timestamp < $window_end
),
lives AS MATERIALIZED (
    SELECT chart, namespace, pod, container, min(time_us) AS first_us, max(time_us) AS last_us, count(*) AS samples
    FROM samples
    GROUP BY ALL
),
-- A step is whole minutes, and no shorter than the time between samples, so that it has no false gaps.
widths AS MATERIALIZED (
    SELECT chart, min(first_us) AS origin_us, 60000000 * greatest(
        1,
        ceil((max(last_us) - min(first_us) + 1) / 60e6 / $most_steps),
        round(min((last_us - first_us) / nullif(samples - 1, 0)) / 60e6)
    )::BIGINT AS width_us
    FROM lives
    GROUP BY chart
),
steps AS (
    SELECT
        chart,
        (time_us - origin_us) // width_us AS step,
        max(cpu_cores) AS cpu_peak,
        avg(cpu_cores) AS cpu_mean,
        max(cpu_request_cores) AS cpu_request,
        max(memory_bytes) AS memory_peak,
        avg(memory_bytes) AS memory_mean,
        max(memory_request_bytes) AS memory_request
    FROM samples
    JOIN widths USING (chart)
    GROUP BY ALL
),
kills AS (
    SELECT chart, floor((epoch_us(timestamp) - origin_us) / width_us)::BIGINT AS step, count(*) AS oom_kills
    FROM ooms
    JOIN lives USING (namespace, pod, container)
    JOIN widths USING (chart)
    WHERE timestamp >= $window_start AND timestamp < $window_end
    GROUP BY ALL
)
SELECT
    * EXCLUDE (origin_us, width_us),
    make_timestamptz(origin_us + step * width_us) AS start_time,
    make_timestamptz(origin_us + (step + 1) * width_us) AS end_time
FROM steps
FULL JOIN kills USING (chart, step)
JOIN widths USING (chart)
ORDER BY chart, step;
