-- One row per container of a pod that has samples.
CREATE TABLE _store.series (
    series_id INTEGER NOT NULL,
    namespace VARCHAR NOT NULL,
    pod VARCHAR NOT NULL,
    container VARCHAR NOT NULL,
    workload_kind VARCHAR,
    workload VARCHAR,
    -- True if an imported row named the workload. Otherwise it follows `pods`.
    workload_stated BOOLEAN NOT NULL DEFAULT false,
    -- The first and last sample, and the median time between samples (a minute for a lone one).
    first_us BIGINT,
    last_us BIGINT,
    step_us BIGINT,
    -- True once it has a pulled row. Its step is then a minute.
    pulled BOOLEAN NOT NULL DEFAULT false,
    -- From `containers`, newest first, for samples that state no request themselves.
    requests STRUCT(since_minute INTEGER, cpu_cores DOUBLE, memory_bytes BIGINT)[]
);
