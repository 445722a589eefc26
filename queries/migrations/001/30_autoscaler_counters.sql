-- One row per scrape that showed a counter of Karpenter or cluster-autoscaler to have risen.
CREATE TABLE main.autoscaler_counters (
    cluster VARCHAR NOT NULL,
    timestamp TIMESTAMPTZ NOT NULL,  -- The time of that scrape.
    metric VARCHAR NOT NULL,  -- Its name in Prometheus, such as karpenter_nodeclaims_disrupted_total.
    labels JSON NOT NULL,  -- An object of the metric's own labels, such as reason and nodepool.
    increase DOUBLE NOT NULL  -- The rise since the scrape before, in the metric's unit.
);
