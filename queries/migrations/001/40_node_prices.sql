-- One row per node, price and unbroken stretch: what it cost in the window, and where the price came from.
CREATE TABLE main.node_prices (
    cluster VARCHAR NOT NULL,
    node VARCHAR NOT NULL,
    node_group VARCHAR NOT NULL,  -- Its node group or pool.
    node_group_inferred BOOLEAN NOT NULL,  -- True if the group was inferred from the node's shape and taints.
    instance_type VARCHAR,  -- NULL if unknown.
    zone VARCHAR,  -- NULL if unknown.
    capacity_type VARCHAR,  -- on-demand, spot or reserved; NULL if unknown, which is priced as on-demand.
    set_aside VARCHAR,  -- virtual or fargate for a node that is no machine of the cluster's, and so has no price; otherwise NULL.
    start_time TIMESTAMPTZ NOT NULL,  -- When it was first seen at this price, within the window.
    end_time TIMESTAMPTZ NOT NULL,  -- When it was last seen at this price, not included.
    node_hours DOUBLE NOT NULL,  -- The hours that it ran at this price.
    price_per_hour DOUBLE,  -- After discounts. NULL if it is set aside, or neither its type nor its size is known.
    cost DOUBLE,  -- The machine alone: no disks, network or control plane.
    price_source VARCHAR,  -- imported, cluster, built-in, flat-rate, or assumed (hindsight's default flat rate).
    currency VARCHAR NOT NULL  -- Of the price and the cost.
);
CREATE TABLE history.node_prices AS SELECT NULL::BIGINT AS run_id, * FROM main.node_prices LIMIT 0;
