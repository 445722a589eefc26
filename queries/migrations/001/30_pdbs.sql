-- One row per stretch of a PodDisruptionBudget with one status. Its selector is only in `manifests`.
CREATE TABLE main.pdbs (
    cluster VARCHAR NOT NULL,
    namespace VARCHAR NOT NULL,
    pdb VARCHAR NOT NULL,  -- The budget's name.
    start_time TIMESTAMPTZ NOT NULL,  -- When the stretch began.
    end_time TIMESTAMPTZ NOT NULL,  -- When it ended, not included.
    disruptions_allowed INTEGER,  -- How many of its pods could be evicted.
    current_healthy INTEGER,  -- Its healthy pods.
    desired_healthy INTEGER,  -- The fewest healthy pods that it accepts.
    expected_pods INTEGER  -- All the pods that it counts.
);
