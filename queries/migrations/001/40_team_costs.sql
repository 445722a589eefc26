-- One row per day, team and resource, by the OpenCost specification. Both cost and total_cost sum to the nodes' bill.
CREATE TABLE main.team_costs (
    cluster VARCHAR NOT NULL,
    day TIMESTAMPTZ NOT NULL,  -- The start of the UTC day. Only its part within the run's window is counted.
    team VARCHAR NOT NULL,  -- The team; or, for what no team owns, (unallocated), (reserved), (shared) or (unknown).
    is_team BOOLEAN NOT NULL,  -- False for the rows that no team owns.
    resource VARCHAR NOT NULL,  -- cpu, memory or gpu.
    unit VARCHAR NOT NULL,  -- core-hours, GiB-hours or GPU-hours: the unit of the columns from allocated to shared_share.
    allocated DOUBLE,  -- The greater of request and usage, per container and sample. For (unallocated): what nobody requested, less all burst.
    requested DOUBLE,  -- Its pods' effective requests.
    used DOUBLE,  -- The usage that was measured.
    idle DOUBLE,  -- Request above usage. It lies within allocated.
    unmeasured DOUBLE,  -- Requests whose usage is unknown.
    unallocated_share DOUBLE,  -- The team's share of (unallocated), in proportion to what it was allocated on known nodes that day.
    shared_share DOUBLE,  -- Its share of (reserved) and (shared), in the same proportion.
    cost DOUBLE,  -- The price of allocated, at the rates of the nodes that it lay on; NULL if no such node is known. Disks, network and the control plane are left out.
    idle_cost DOUBLE,  -- The part of cost that paid for idle requests: a saving on paper. NULL if the requests are unknown or all unmeasured.
    unallocated_cost DOUBLE,  -- The price of unallocated_share.
    shared_cost DOUBLE,  -- The price of shared_share.
    total_cost DOUBLE,  -- For a team, cost with both shares. For the other rows, what is left of cost because there was no team to share it.
    currency VARCHAR,  -- The currency of the costs.
    price_source VARCHAR  -- The sources of that day's prices, as in `node_capacity`, joined by commas.
);
CREATE TABLE history.team_costs AS SELECT NULL::BIGINT AS run_id, * FROM main.team_costs LIMIT 0;
