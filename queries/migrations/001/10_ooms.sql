-- One row per OOM kill of a container.
CREATE TABLE main.ooms (
    cluster VARCHAR NOT NULL,
    timestamp TIMESTAMPTZ NOT NULL,  -- When it was killed.
    namespace VARCHAR NOT NULL,
    pod VARCHAR NOT NULL,
    container VARCHAR NOT NULL,
    memory_request_bytes BIGINT,  -- Its memory request at the time; 0 or NULL if it had none.
    source VARCHAR NOT NULL  -- Where the row came from: prometheus, kubernetes or import.
);
CREATE TABLE _store.ooms AS SELECT * EXCLUDE (cluster) FROM main.ooms;
