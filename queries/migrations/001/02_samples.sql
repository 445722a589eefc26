-- One row per container sample. The split columns are constant for pulled rows, and so cost nothing.
CREATE TABLE _store.samples (
    series_id INTEGER NOT NULL,
    -- Minutes since the Unix epoch, and microseconds into that minute.
    minute INTEGER NOT NULL,
    micros INTEGER NOT NULL DEFAULT 0,
    cpu_cores DOUBLE,
    -- Memory is pages * 4096 + remainder.
    memory_pages BIGINT,
    memory_remainder SMALLINT NOT NULL DEFAULT 0,
    cpu_request_cores DOUBLE,
    memory_request_bytes BIGINT,
    -- 0 Prometheus, 1 import, 2 snapshot.
    origin TINYINT NOT NULL DEFAULT 0
);
