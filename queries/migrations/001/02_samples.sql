-- One row per container sample. The split columns are constant for pulled rows, and so cost nothing.
-- Naming a compression spares DuckDB from trying each.
CREATE TABLE _store.samples (
    series_id INTEGER NOT NULL USING COMPRESSION rle,
    -- Minutes since the Unix epoch, and microseconds into that minute.
    minute INTEGER NOT NULL USING COMPRESSION bitpacking,
    micros INTEGER NOT NULL DEFAULT 0 USING COMPRESSION bitpacking,
    cpu_cores DOUBLE,
    -- Memory is pages * 4096 + remainder.
    memory_pages BIGINT USING COMPRESSION bitpacking,
    memory_remainder SMALLINT NOT NULL DEFAULT 0 USING COMPRESSION bitpacking,
    cpu_request_cores DOUBLE,
    memory_request_bytes BIGINT,
    -- 0 Prometheus, 1 import, 2 snapshot.
    origin TINYINT NOT NULL DEFAULT 0 USING COMPRESSION rle
);
