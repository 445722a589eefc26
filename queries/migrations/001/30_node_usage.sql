-- One row per measurement of a whole node by metrics-server, system daemons included.
CREATE TABLE main.node_usage (
    cluster VARCHAR NOT NULL,
    timestamp TIMESTAMPTZ NOT NULL,  -- When it was measured.
    node VARCHAR NOT NULL,
    cpu_cores DOUBLE,  -- Mean CPU use in cores; NULL if unknown.
    memory_bytes BIGINT  -- The working set; NULL if unknown.
);
