-- One row per stretch for which a gauge of Karpenter or cluster-autoscaler had one value.
CREATE TABLE main.autoscaler_gauges (
    cluster VARCHAR NOT NULL,
    metric VARCHAR NOT NULL,  -- Its name in Prometheus, such as cluster_autoscaler_unneeded_nodes_count.
    labels JSON NOT NULL,  -- An object of the metric's own labels, such as reason and nodepool.
    start_time TIMESTAMPTZ NOT NULL,  -- When the stretch began.
    end_time TIMESTAMPTZ NOT NULL,  -- When it ended, not included.
    value DOUBLE NOT NULL  -- In the metric's unit; the highest, if several replicas gave one.
);
