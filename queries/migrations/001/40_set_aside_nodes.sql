-- One row per node that is no machine of the cluster's own, and so is left out of the ledger and of all costs, with its pods.
CREATE TABLE main.set_aside_nodes (
    cluster VARCHAR NOT NULL,
    node VARCHAR NOT NULL,
    reason VARCHAR NOT NULL,  -- virtual or fargate.
    start_time TIMESTAMPTZ NOT NULL,  -- When it first existed in the run's window.
    end_time TIMESTAMPTZ NOT NULL,  -- When it last did, not included.
    pods BIGINT NOT NULL,  -- How many pods were bound to it.
    cpu_core_hours DOUBLE,  -- What those pods requested; NULL if unknown or if there were none.
    memory_gib_hours DOUBLE  -- What those pods requested; NULL if unknown or if there were none.
);
CREATE TABLE history.set_aside_nodes AS SELECT NULL::BIGINT AS run_id, * FROM main.set_aside_nodes LIMIT 0;
