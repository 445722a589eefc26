-- One row per workload whose pods waited for a node in the run's window. No node and no team is charged for them.
CREATE TABLE main.unmet_demand (
    cluster VARCHAR NOT NULL,
    namespace VARCHAR NOT NULL,
    workload_kind VARCHAR NOT NULL,
    workload VARCHAR NOT NULL,
    team VARCHAR NOT NULL,
    pods BIGINT NOT NULL,  -- How many pods waited.
    pod_hours DOUBLE NOT NULL,  -- How long they waited, in all.
    cpu_core_hours DOUBLE,  -- What they asked for meanwhile; NULL if unknown.
    memory_gib_hours DOUBLE,  -- What they asked for meanwhile; NULL if unknown.
    gpu_hours DOUBLE  -- What they asked for meanwhile; NULL if none or unknown.
);
CREATE TABLE history.unmet_demand AS SELECT NULL::BIGINT AS run_id, * FROM main.unmet_demand LIMIT 0;
