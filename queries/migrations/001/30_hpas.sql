-- One row per stretch of a HorizontalPodAutoscaler with one spec and replica count.
CREATE TABLE main.hpas (
    cluster VARCHAR NOT NULL,
    namespace VARCHAR NOT NULL,
    hpa VARCHAR NOT NULL,  -- The autoscaler's name.
    workload_kind VARCHAR,  -- The kind of what it scales; NULL if that is not exported.
    workload VARCHAR,  -- The name of what it scales; NULL if that is not exported.
    start_time TIMESTAMPTZ NOT NULL,  -- When the stretch began.
    end_time TIMESTAMPTZ NOT NULL,  -- When it ended, not included.
    min_replicas INTEGER,  -- The fewest replicas that it may ask for.
    max_replicas INTEGER,  -- The most replicas that it may ask for.
    current_replicas INTEGER,  -- The replicas that it saw.
    desired_replicas INTEGER,  -- The replicas that it asked for.
    targets JSON  -- An array of objects with metric (such as cpu), type (utilization, average or value), container (null for the whole pod) and target (utilization is in percent of the request).
);
