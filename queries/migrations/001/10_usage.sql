-- One row per container sample.
CREATE VIEW main.usage AS
SELECT
    (SELECT coalesce(cluster, 'default') FROM _store.database) AS cluster,
    make_timestamptz(minute::BIGINT * 60000000 + micros) AS timestamp,  -- When it was measured; for a pulled row, the start of its minute.
    namespace,
    workload_kind,
    workload,
    pod,
    container,
    cpu_cores,  -- Mean CPU use in cores; NULL if unknown.
    memory_pages * 4096 + memory_remainder AS memory_bytes,  -- The working set; for a pulled row, the highest scrape of its minute. NULL if unknown.
    coalesce(cpu_request_cores, [r.cpu_cores FOR r IN requests IF r.since_minute <= minute][1]) AS cpu_request_cores,  -- The container's CPU request at that time; NULL if none is set or known.
    coalesce(memory_request_bytes, [r.memory_bytes FOR r IN requests IF r.since_minute <= minute][1]) AS memory_request_bytes  -- The container's memory request at that time; NULL if none is set or known.
FROM _store.samples
JOIN _store.series USING (series_id);
