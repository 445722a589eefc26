-- One row per node group and instance type: what the group's pods would have cost on that type alone, for the cheapest types and up to three in use.
CREATE TABLE main.instance_type_ranking (
    cluster VARCHAR NOT NULL,
    node_group VARCHAR NOT NULL,  -- The node group or pool.
    rank INTEGER,  -- 1 is the cheapest. NULL for a type in use that is not among the cheapest.
    instance_type VARCHAR NOT NULL,  -- Such as m6i.xlarge.
    in_use BOOLEAN NOT NULL,  -- True if the group ran this type.
    price_per_hour DOUBLE NOT NULL,  -- Of one node, at the group's usual capacity type, after discounts: the mean over its zones, by node-hours.
    cpu_allocatable_cores DOUBLE NOT NULL,  -- The cores that pods could request on it, DaemonSets included.
    memory_allocatable_bytes BIGINT NOT NULL,  -- The memory that pods could request on it, DaemonSets included.
    max_pods INTEGER NOT NULL,  -- Its pod slots.
    allocatable_source VARCHAR NOT NULL,  -- imported, observed, formula (the provider's), or scaled (from the group's own nodes).
    peak_nodes INTEGER NOT NULL,  -- The most nodes that any hour needed.
    node_hours DOUBLE NOT NULL,  -- Over the hours that could be packed.
    cost DOUBLE NOT NULL,  -- Of today's requests, packed hour by hour, and paid for as much of each hour as `packed_cost` is. Machines alone.
    saving DOUBLE,  -- The group's `packed_cost` in `node_group_packing`, less `cost`: what the change of type adds to packing. Negative if it is dearer; NULL if the group's prices have another source.
    cash_saving DOUBLE,  -- The part of `saving` that changes the bill, given --committed-spend.
    price_source VARCHAR NOT NULL,  -- imported, cluster or built-in.
    currency VARCHAR NOT NULL  -- Of the price, cost and savings.
);
CREATE TABLE history.instance_type_ranking AS SELECT NULL::BIGINT AS run_id, * FROM main.instance_type_ranking LIMIT 0;
