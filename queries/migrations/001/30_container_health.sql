-- One row per container and hour for which Prometheus had its RSS, throttling or OOM events.
-- An hour that was pulled in parts is stored in pieces.
CREATE TABLE _store.health (
    series_id INTEGER NOT NULL,
    first_minute INTEGER NOT NULL,
    rss_bytes BIGINT,
    periods BIGINT,
    throttled_periods BIGINT,
    oom_events BIGINT
);
CREATE VIEW main.container_health AS
SELECT
    (SELECT coalesce(cluster, 'default') FROM _store.database) AS cluster,
    make_timestamptz(first_minute // 60 * 3600000000) AS hour,  -- The start of the hour.
    namespace,
    workload_kind,
    workload,
    pod,
    container,
    max(rss_bytes) AS peak_rss_bytes,  -- The highest resident memory. A working set far above it is mostly page cache.
    sum(periods)::BIGINT AS cpu_periods,  -- CFS periods in which it ran; NULL without a CPU limit.
    sum(throttled_periods)::BIGINT AS cpu_throttled_periods,  -- Those in which its CPU limit held it back.
    sum(oom_events)::BIGINT AS oom_events  -- Processes in it that were OOM-killed. Kills of the container itself are in `ooms`.
FROM _store.health
JOIN _store.series USING (series_id)
GROUP BY ALL;
