-- One row per offering of an instance type, as imported.
CREATE TABLE main.prices (
    cluster VARCHAR NOT NULL,
    instance_type VARCHAR NOT NULL,  -- Such as m6i.xlarge.
    cpu_cores DOUBLE NOT NULL,  -- Its advertised cores.
    memory_bytes BIGINT NOT NULL,  -- Its advertised memory.
    price_per_hour DOUBLE NOT NULL,  -- In the currency of --currency.
    capacity_type VARCHAR,  -- on-demand, spot or reserved; NULL matches any.
    zone VARCHAR,  -- NULL matches any.
    cpu_allocatable_cores DOUBLE,  -- The cores that pods could request on it.
    memory_allocatable_bytes BIGINT,  -- The memory that pods could request on it.
    max_pods INTEGER,  -- Its pod slots.
    gpus DOUBLE  -- Its GPUs.
);
