-- One row per node group and hour: the nodes that ran, and how few could have held that hour's peak of requests.
CREATE TABLE main.node_group_packing (
    cluster VARCHAR NOT NULL,
    hour TIMESTAMPTZ NOT NULL,  -- The start of the hour.
    node_group VARCHAR NOT NULL,  -- The node group or pool.
    node_group_inferred BOOLEAN NOT NULL,  -- True if the group was inferred from shape and taints.
    peak_time TIMESTAMPTZ NOT NULL,  -- The instant of the hour whose pods needed the most.
    pods INTEGER NOT NULL,  -- The pods packed at that instant, without DaemonSet and static pods.
    nodes INTEGER NOT NULL,  -- The nodes that ran at that instant.
    packed_nodes INTEGER,  -- The nodes of a feasible packing of today's requests. NULL if `note` gives a reason.
    lower_bound_nodes INTEGER,  -- No packing of today's requests on the group's kinds of node has fewer.
    recommended_nodes INTEGER,  -- The nodes of a feasible packing of the recommended requests. NULL if `note` gives a reason.
    node_hours DOUBLE NOT NULL,  -- The node-hours that ran in this hour.
    cost DOUBLE,  -- What they cost: machines alone, with no disks, network or control plane.
    packed_cost DOUBLE,  -- The cost of `packed_nodes` for as long as the group had nodes in this hour, and at most `cost`.
    lower_bound_cost DOUBLE,  -- No packing of that peak on the group's kinds of node costs less; at most `packed_cost`.
    recommended_cost DOUBLE,  -- The cost of `recommended_nodes`. It exceeds `cost` if requests should rise by more than there is room for.
    saving DOUBLE,  -- cost - packed_cost: the worth of the capacity freed.
    cash_saving DOUBLE,  -- The part of `saving` that --committed-spend does not hold on to.
    recommended_saving DOUBLE,  -- cost - recommended_cost.
    recommended_cash_saving DOUBLE,  -- The part of `recommended_saving` that changes the bill.
    price_source VARCHAR,  -- As in `node_prices`; several are joined by a comma.
    currency VARCHAR NOT NULL,  -- Of the costs and savings.
    unseen VARCHAR,  -- The scheduling constraints that the data could not show, and that may need more nodes.
    note VARCHAR  -- Why a figure is NULL, or what else shaped it.
);
CREATE TABLE history.node_group_packing AS SELECT NULL::BIGINT AS run_id, * FROM main.node_group_packing LIMIT 0;
