-- One row per UTC day that the window touches, and size of pod, with the hours that such pods ran.
-- Whole days count, so that an hour's result does not depend on the window.
SELECT
    day,
    1.0::DOUBLE AS pods,
    coalesce(cpu_request_cores, 0) AS cpu,
    coalesce(memory_request_bytes, 0) / 2 ** 30 AS memory,
    coalesce(gpu_request, 0) AS gpu,
    sum(least(end_us, (day + 1) * 86400000000) - greatest(start_us, day * 86400000000)) / 3.6e9 AS hours
FROM (
    SELECT
        *,
        epoch_us(start_time) AS start_us,
        coalesce(epoch_us(end_time), $history_end_us) AS end_us,
        unnest(range(greatest(start_us, $start_us) // 86400000000, (least(end_us, $end_us) - 1) // 86400000000 + 1)) AS day
    FROM pods
    WHERE node IS NOT NULL AND workload_kind <> 'DaemonSet' AND owner_kind IS DISTINCT FROM 'DaemonSet'
        AND start_us < end_us
)
GROUP BY ALL;
