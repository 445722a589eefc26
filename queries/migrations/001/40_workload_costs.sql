-- One row per container of a workload, team and resource, over the run's window: requested = used - burst + idle + unmeasured.
CREATE TABLE main.workload_costs (
    cluster VARCHAR NOT NULL,
    namespace VARCHAR NOT NULL,
    workload_kind VARCHAR NOT NULL,
    workload VARCHAR NOT NULL,
    container VARCHAR,  -- The container's name; NULL for what belongs to pods as a whole: the init peak, overhead, GPUs, and containers whose own requests are unknown.
    team VARCHAR NOT NULL,
    shared BOOLEAN NOT NULL,  -- True for DaemonSets and --shared-namespace, which `team_costs` counts under (shared).
    resource VARCHAR NOT NULL,  -- cpu, memory or gpu.
    unit VARCHAR NOT NULL,  -- core-hours, GiB-hours or GPU-hours: the unit of the columns from requested to unmeasured.
    requested DOUBLE,  -- Its requests, over all replicas; NULL if unknown.
    used DOUBLE,  -- The usage that was measured.
    idle DOUBLE,  -- Request above usage, per container and sample; NULL if the request is unknown.
    burst DOUBLE,  -- Usage above request, per container and sample; NULL if the request is unknown.
    unmeasured DOUBLE,  -- Requests whose usage is unknown.
    cost DOUBLE,  -- The price of requested and burst, at the rates of its nodes; NULL if no node of it is known. Disks, network and the control plane are left out.
    idle_cost DOUBLE,  -- The part of cost that paid for idle requests: a saving on paper. NULL if the requests are unknown or all unmeasured.
    currency VARCHAR,  -- The currency of the costs.
    price_source VARCHAR  -- The sources of its nodes' prices, as in `node_capacity`, joined by commas.
);
CREATE TABLE history.workload_costs AS SELECT NULL::BIGINT AS run_id, * FROM main.workload_costs LIMIT 0;
