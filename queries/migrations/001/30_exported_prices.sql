-- One row per stretch for which Karpenter gave an offering, or OpenCost gave a node, one price.
CREATE TABLE main.exported_prices (
    cluster VARCHAR NOT NULL,
    source VARCHAR NOT NULL,  -- karpenter or opencost.
    node VARCHAR,  -- The node that OpenCost priced; NULL for an offering.
    instance_type VARCHAR,  -- Such as m6i.xlarge; NULL if unknown.
    capacity_type VARCHAR,  -- on-demand, spot or reserved; NULL if unknown.
    zone VARCHAR,  -- The availability zone; NULL if unknown.
    start_time TIMESTAMPTZ NOT NULL,  -- When the stretch began.
    end_time TIMESTAMPTZ NOT NULL,  -- When it ended, not included.
    price_per_hour DOUBLE NOT NULL  -- In the exporter's currency.
);
