-- One row per stretch of one resource of a ResourceQuota.
CREATE TABLE main.quotas (
    cluster VARCHAR NOT NULL,
    namespace VARCHAR NOT NULL,
    quota VARCHAR NOT NULL,  -- The quota's name.
    resource VARCHAR NOT NULL,  -- As the quota names it, such as requests.cpu or pods.
    start_time TIMESTAMPTZ NOT NULL,  -- When the stretch began.
    end_time TIMESTAMPTZ NOT NULL,  -- When it ended, not included.
    hard DOUBLE,  -- The most that the namespace may take.
    used DOUBLE,  -- What it had taken.
    unit VARCHAR NOT NULL  -- cores, bytes or count.
);
