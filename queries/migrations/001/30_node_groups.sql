-- One row per node group, as imported: cluster-autoscaler's bounds, and the cloud's template for a new node.
CREATE TABLE main.node_groups (
    cluster VARCHAR NOT NULL,
    node_group VARCHAR NOT NULL,  -- The group's name, as in `nodes`.
    min_size INTEGER,  -- The fewest nodes that the autoscaler leaves; NULL is taken as 0.
    max_size INTEGER,  -- The most nodes that it adds up to; NULL if unknown.
    instance_type VARCHAR,  -- The type that the group launches.
    cpu_cores DOUBLE,  -- The cores that the template offers to pods; NULL for the type's advertised size.
    memory_bytes BIGINT,  -- The memory that the template offers to pods; NULL for the type's advertised size.
    max_pods INTEGER,  -- The template's pod slots; NULL is taken as 110.
    gpus DOUBLE,  -- The template's GPUs.
    labels JSON,  -- An object of the template's labels; NULL if unknown.
    taints JSON  -- An array of objects with key, value and effect; NULL if unknown.
);
