-- One row per stretch for which a node sat under-used, with the first rule that would keep an autoscaler from removing it.
CREATE TABLE main.node_blockers (
    cluster VARCHAR NOT NULL,
    node VARCHAR NOT NULL,
    node_group VARCHAR NOT NULL,  -- Its node group or pool.
    autoscaler VARCHAR NOT NULL,  -- Whose rules were applied: karpenter for its own nodes, otherwise cluster-autoscaler.
    start_time TIMESTAMPTZ NOT NULL,  -- When the stretch began.
    end_time TIMESTAMPTZ NOT NULL,  -- When it ended, not included.
    node_hours DOUBLE NOT NULL,  -- Its length.
    utilization DOUBLE NOT NULL,  -- Mean of requests over allocatable: the greater of CPU and memory, or GPUs on a GPU node.
    rule VARCHAR NOT NULL,  -- Such as pdb, local-storage, group-minimum or no-room; nothing-visible if no known rule holds it.
    blocker VARCHAR NOT NULL,  -- What to change: the PDB or workload as namespace/name, or the node or group.
    namespace VARCHAR,  -- The namespace of the pod that blocks; NULL if no pod does.
    pod VARCHAR,  -- The pod that blocks; NULL if no pod does.
    cost DOUBLE,  -- What the node cost meanwhile: the machine alone.
    cash_cost DOUBLE,  -- The part of `cost` that would leave the bill, given --committed-spend.
    price_source VARCHAR,  -- As in `node_prices`.
    currency VARCHAR NOT NULL,  -- Of the costs.
    explanation VARCHAR NOT NULL  -- The reason, in a sentence.
);
CREATE TABLE history.node_blockers AS SELECT NULL::BIGINT AS run_id, * FROM main.node_blockers LIMIT 0;
