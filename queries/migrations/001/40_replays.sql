-- One row per scenario of the latest replay or sweep. With several seeds, figures are the first seed's.
CREATE TABLE main.replays (
    cluster VARCHAR NOT NULL,
    scenario VARCHAR NOT NULL,  -- baseline, or the settings that it was given.
    settings JSON NOT NULL,  -- An object of every setting in force, by name.
    proposed_settings VARCHAR,  -- The settings in force that upstream does not have; NULL if there are none.
    is_baseline BOOLEAN NOT NULL,  -- True for the replay of today's settings, against which differences are taken.
    start_time TIMESTAMPTZ NOT NULL,  -- The first instant replayed.
    end_time TIMESTAMPTZ NOT NULL,  -- Where the replay ends, not included.
    cost DOUBLE,  -- Of the nodes that have a price; NULL if none has.
    currency VARCHAR NOT NULL,  -- Of all money in the row.
    node_hours DOUBLE NOT NULL,  -- From launch until termination, within the window.
    nodes_launched BIGINT NOT NULL,  -- By the autoscaler.
    nodes_removed BIGINT NOT NULL,  -- By the autoscaler, and gone by the window's end.
    pods_evicted BIGINT NOT NULL,  -- Without DaemonSet pods.
    pod_pending_seconds DOUBLE NOT NULL,  -- The time that pods waited for a node, added up.
    resizes_attempted BIGINT NOT NULL,  -- In-place resizes that VPA asked for; 0 while VPA is off.
    resizes_applied BIGINT NOT NULL,  -- Those that the kubelet applied.
    resizes_deferred BIGINT NOT NULL,  -- Those that had to wait for room.
    resizes_infeasible BIGINT NOT NULL,  -- Those that were too large for their node.
    boosted_core_hours DOUBLE NOT NULL,  -- CPU requested above the unboosted request; 0 while VPA is off.
    churn BIGINT NOT NULL,  -- nodes_removed + pods_evicted.
    evictions_by_team JSON NOT NULL,  -- An object of pods_evicted by team.
    pods_pending_at_end BIGINT NOT NULL,  -- Pods that had no node when the window ended.
    unpriced_node_hours DOUBLE NOT NULL,  -- The node-hours that cost leaves out.
    cost_lower_bound DOUBLE,  -- No fleet could have held the pods that ran for less; NULL if a node has no price.
    saving DOUBLE,  -- The baseline's cost less this one; NULL if there is no baseline.
    cost_against_baseline VARCHAR,  -- lower, higher, or tie if the difference is within the spread.
    churn_against_baseline VARCHAR,  -- lower, higher, or tie if the difference is within the spread.
    pareto BOOLEAN,  -- True if no other scenario beats it in cost or churn and is as good in the other; NULL if cost is.
    ties_with VARCHAR[] NOT NULL,  -- The scenarios whose cost and churn are both within the spread of its own.
    seeds INTEGER NOT NULL,  -- How many seeds were replayed.
    cost_spread DOUBLE,  -- The highest less the lowest over the seeds; NULL with one seed.
    churn_spread BIGINT,  -- The highest less the lowest over the seeds; NULL with one seed.
    nodes_removed_spread BIGINT,  -- The highest less the lowest over the seeds; NULL with one seed.
    pods_evicted_spread BIGINT,  -- The highest less the lowest over the seeds; NULL with one seed.
    pod_pending_seconds_spread DOUBLE,  -- The highest less the lowest over the seeds; NULL with one seed.
    observed_autoscaler VARCHAR,  -- karpenter if NodePools or node labels show it; otherwise NULL.
    observed_cost DOUBLE,  -- What the real nodes cost in the window; NULL if no nodes or prices are known.
    observed_node_hours DOUBLE,  -- How long the real nodes ran; NULL if no nodes are known.
    observed_nodes_launched BIGINT,  -- Real nodes that began in the window; NULL if no nodes are known.
    observed_nodes_removed BIGINT,  -- Real nodes that ended in the window; NULL if no nodes are known.
    assumptions VARCHAR[] NOT NULL  -- What was assumed, and the constraints that the data could not show.
);
CREATE TABLE history.replays AS SELECT NULL::BIGINT AS run_id, * FROM main.replays LIMIT 0;
