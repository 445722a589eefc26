-- One row per stretch for which the cluster's own VPA gave one recommendation for a container and resource.
CREATE TABLE main.live_recommendations (
    cluster VARCHAR NOT NULL,
    namespace VARCHAR NOT NULL,
    workload_kind VARCHAR,  -- The kind of the VPA's target; NULL if that is not exported.
    workload VARCHAR NOT NULL,  -- The name of the VPA's target; the VPA's own name if that is not exported.
    container VARCHAR NOT NULL,
    resource VARCHAR NOT NULL,  -- cpu or memory.
    start_time TIMESTAMPTZ NOT NULL,  -- When the stretch began.
    end_time TIMESTAMPTZ NOT NULL,  -- When it ended, not included.
    lower_bound BIGINT,  -- In millicores or bytes.
    target BIGINT,  -- In millicores or bytes.
    upper_bound BIGINT  -- In millicores or bytes.
);
