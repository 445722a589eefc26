-- One row per scenario and move of the autoscaler in the latest replay or sweep, for its first seed.
CREATE TABLE main.replay_moves (
    cluster VARCHAR NOT NULL,
    scenario VARCHAR NOT NULL,  -- Its row of `replays`.
    move BIGINT NOT NULL,  -- Counts up from 1 within a scenario.
    timestamp TIMESTAMPTZ NOT NULL,  -- When it began, which is after any validation.
    action VARCHAR NOT NULL,  -- launch, delete or replace.
    rule VARCHAR NOT NULL,  -- What decided it: provisioning, emptiness, multi-node, single-node or expiry.
    removed_nodes VARCHAR[] NOT NULL,  -- By their names in `replay_nodes`.
    launched_nodes VARCHAR[] NOT NULL,  -- By their names in `replay_nodes`.
    saving_per_hour DOUBLE,  -- The removed nodes' price less the launched ones'; NULL if a price is unknown.
    pods_evicted BIGINT NOT NULL,  -- Without DaemonSet pods.
    evicted_pods VARCHAR[] NOT NULL,  -- Each as namespace/pod, named after the replica's first pod in the window.
    reason VARCHAR NOT NULL  -- One sentence.
);
CREATE TABLE history.replay_moves AS SELECT NULL::BIGINT AS run_id, * FROM main.replay_moves LIMIT 0;
