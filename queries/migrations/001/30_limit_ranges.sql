-- One row per stretch of a LimitRange's rule for one type of object and one resource.
CREATE TABLE main.limit_ranges (
    cluster VARCHAR NOT NULL,
    namespace VARCHAR NOT NULL,
    limit_range VARCHAR NOT NULL,  -- The LimitRange's name.
    type VARCHAR NOT NULL,  -- Container, Pod or PersistentVolumeClaim.
    resource VARCHAR NOT NULL,  -- Such as cpu or memory.
    start_time TIMESTAMPTZ NOT NULL,  -- When the stretch began.
    end_time TIMESTAMPTZ NOT NULL,  -- When it ended, not included.
    minimum DOUBLE,  -- The least that may be requested.
    maximum DOUBLE,  -- The highest limit.
    default_request DOUBLE,  -- The request of a container that states none.
    default_limit DOUBLE,  -- The limit of a container that states none.
    max_limit_request_ratio DOUBLE,  -- The most that a limit may be, as a multiple of its request.
    unit VARCHAR NOT NULL  -- Of the amounts: cores, bytes or count.
);
