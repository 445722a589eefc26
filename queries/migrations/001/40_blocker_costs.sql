-- One row per rule and blocker: the total of `node_blockers`. Lifting a blocker may uncover another, so a cost is the most that it could save.
CREATE TABLE main.blocker_costs (
    cluster VARCHAR NOT NULL,
    rule VARCHAR NOT NULL,  -- As in `node_blockers`.
    blocker VARCHAR NOT NULL,  -- The PDB or workload as namespace/name, or the node or group.
    nodes INTEGER NOT NULL,  -- How many different nodes it held.
    node_hours DOUBLE NOT NULL,  -- For how long, in all.
    cost DOUBLE,  -- What they cost meanwhile: machines alone.
    cash_cost DOUBLE,  -- The part of `cost` that would leave the bill, given --committed-spend.
    monthly_cost DOUBLE,  -- `cost`, scaled to 730 hours. NULL if nodes were seen for under an hour.
    monthly_cash_cost DOUBLE,  -- `cash_cost`, scaled likewise.
    extrapolated BOOLEAN NOT NULL,  -- True if nodes were seen for less than a month.
    price_source VARCHAR,  -- As in `node_prices`; several are joined by a comma.
    currency VARCHAR NOT NULL,  -- Of the costs.
    explanation VARCHAR NOT NULL  -- The total, in a sentence. It gives node-hours in place of money where prices are assumed.
);
CREATE TABLE history.blocker_costs AS SELECT NULL::BIGINT AS run_id, * FROM main.blocker_costs LIMIT 0;
