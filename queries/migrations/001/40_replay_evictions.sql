-- One row per scenario and workload that was evicted or had to wait in the latest replay or sweep, for its first seed.
CREATE TABLE main.replay_evictions (
    cluster VARCHAR NOT NULL,
    scenario VARCHAR NOT NULL,  -- Its row of `replays`.
    team VARCHAR NOT NULL,  -- The team that owns the workload.
    namespace VARCHAR NOT NULL,
    workload_kind VARCHAR NOT NULL,
    workload VARCHAR NOT NULL,
    pods_evicted BIGINT NOT NULL,  -- By the autoscaler's moves.
    pod_pending_seconds DOUBLE NOT NULL  -- The time that its pods waited for a node, added up.
);
CREATE TABLE history.replay_evictions AS SELECT NULL::BIGINT AS run_id, * FROM main.replay_evictions LIMIT 0;
