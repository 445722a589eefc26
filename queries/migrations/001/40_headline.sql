-- One row per figure that the latest `run` leads with: today, right-sized, tuned and both, and then each mode of VPA that was replayed.
CREATE TABLE main.headline (
    cluster VARCHAR NOT NULL,
    position INTEGER NOT NULL,  -- The order in which they are shown, from 1.
    figure VARCHAR NOT NULL,  -- today, right-sized, tuned, both, or vpa- and the mode, as in vpa-Recreate.
    scenario VARCHAR,  -- Its row of `replays`; NULL if it could not be replayed or owes its saving to pending pods, and `note` says why.
    start_time TIMESTAMPTZ NOT NULL,  -- The first instant replayed.
    end_time TIMESTAMPTZ NOT NULL,  -- Where the replay ends, not included.
    cost DOUBLE,  -- Of the nodes over that time; NULL if none has a price, or prices are only assumed.
    saving DOUBLE,  -- Today's cost less this one; negative if it costs more. Committed spend is not taken off.
    saving_share DOUBLE,  -- As a share of today's cost.
    currency VARCHAR NOT NULL,  -- Of all money in the row.
    node_hours DOUBLE,  -- As in `replays`.
    nodes_removed BIGINT,  -- Without those of fixed events.
    pods_evicted BIGINT,  -- By the node autoscaler and VPA, without those of fixed events.
    pods_rolled_out BIGINT,  -- Pods that are replaced once, to set the new requests.
    pod_pending_seconds DOUBLE,  -- As in `replays`.
    paper_saving DOUBLE,  -- The price of idle requests over the same time: kept_as_headroom + taken_by_hpas + left_on_nodes + saving. On the right-sized row only.
    kept_as_headroom DOUBLE,  -- The part of it that the new requests keep, or add, above usage.
    taken_by_hpas DOUBLE,  -- The part that HPAs' added replicas request again.
    left_on_nodes DOUBLE,  -- The part that is freed, but on nodes that stay; negative if more than that goes.
    saving_is_ceiling BOOLEAN NOT NULL,  -- True if constraints such as affinity could not be seen.
    doubt VARCHAR,  -- Why the figures are rough, such as assumed prices or a baseline that is far off; NULL if nothing.
    note VARCHAR NOT NULL  -- What the figure is, or why it is NULL; on the right-sized row also why it differs from the paper saving.
);
CREATE TABLE history.headline AS SELECT NULL::BIGINT AS run_id, * FROM main.headline LIMIT 0;
