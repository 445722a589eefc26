-- One row per stretch of a container with one size.
CREATE TABLE main.containers (
    cluster VARCHAR NOT NULL,
    namespace VARCHAR NOT NULL,
    pod VARCHAR NOT NULL,
    uid VARCHAR,  -- The pod's uid.
    container VARCHAR NOT NULL,
    role VARCHAR NOT NULL,  -- app, sidecar (an init container that keeps running) or init.
    start_time TIMESTAMPTZ NOT NULL,  -- When the stretch began.
    end_time TIMESTAMPTZ,  -- When it ended, not included; NULL if it lasts to the end of history.
    cpu_request_cores DOUBLE,  -- NULL if none is set, or if source is usage and none is known.
    memory_request_bytes BIGINT,  -- NULL if none is set, or if source is usage and none is known.
    cpu_limit_cores DOUBLE,  -- NULL if none is set or known.
    memory_limit_bytes BIGINT,  -- NULL if none is set or known.
    source VARCHAR NOT NULL  -- Where the row came from: prometheus, kubernetes or import; usage if it was made from samples.
);
CREATE TABLE _store.containers AS SELECT * EXCLUDE (cluster) FROM main.containers;
