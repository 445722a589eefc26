-- One row per stretch of a sighted container with one size.
WITH sized AS (
    SELECT
        namespace,
        name AS pod,
        uid,
        start_time,
        end_time,
        unnest(from_json(facts -> 'containers', '[{
            "container": "VARCHAR", "role": "VARCHAR",
            "cpu_request_cores": "DOUBLE", "memory_request_bytes": "BIGINT",
            "cpu_limit_cores": "DOUBLE", "memory_limit_bytes": "BIGINT"
        }]')) AS size
    FROM sighted_stretches
    WHERE kind = 'Pod' AND start_time < end_time
),
marked AS (
    SELECT *, start_time IS DISTINCT FROM lag(end_time) OVER same_size AS opens
    FROM sized
    WINDOW same_size AS (PARTITION BY namespace, pod, uid, size ORDER BY start_time)
),
numbered AS (
    SELECT *, sum(opens::INTEGER) OVER (PARTITION BY namespace, pod, uid, size ORDER BY start_time) AS stretch
    FROM marked
)
SELECT namespace, pod, uid, min(start_time) AS start_time, max(end_time) AS end_time, unnest(size)
FROM numbered
GROUP BY namespace, pod, uid, size, stretch;
