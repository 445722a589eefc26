-- One row per scenario and node of the latest replay or sweep, for its first seed.
CREATE TABLE main.replay_nodes (
    cluster VARCHAR NOT NULL,
    scenario VARCHAR NOT NULL,  -- Its row of `replays`.
    node VARCHAR NOT NULL,
    node_group VARCHAR,  -- Its node group or NodePool; NULL if unknown.
    instance_type VARCHAR,  -- Such as m6i.xlarge; NULL if unknown.
    zone VARCHAR,  -- Its availability zone; NULL if unknown.
    capacity_type VARCHAR,  -- on-demand, spot or reserved; NULL if unknown.
    start_time TIMESTAMPTZ NOT NULL,  -- When it was launched, or the window's start.
    end_time TIMESTAMPTZ,  -- When it was no longer paid for; NULL if it outlives the window.
    cpu_capacity_cores DOUBLE NOT NULL,  -- The machine's cores.
    memory_capacity_bytes BIGINT NOT NULL,  -- The machine's memory.
    cpu_allocatable_cores DOUBLE NOT NULL,  -- The cores that pods may request.
    memory_allocatable_bytes BIGINT NOT NULL,  -- The memory that pods may request.
    max_pods INTEGER NOT NULL,  -- Its pod slots.
    gpu_allocatable DOUBLE NOT NULL,  -- The GPUs that pods may request.
    labels JSON NOT NULL,  -- An object of its labels.
    taints JSON NOT NULL,  -- An array of objects with key, value and effect.
    price_per_hour DOUBLE,  -- After discounts; NULL if unknown.
    launched BOOLEAN NOT NULL,  -- True if the replay launched it, false if it comes from history.
    managed BOOLEAN NOT NULL  -- False for a node that comes and goes as it really did.
);
CREATE TABLE history.replay_nodes AS SELECT NULL::BIGINT AS run_id, * FROM main.replay_nodes LIMIT 0;
