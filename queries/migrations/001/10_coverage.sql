-- One row per stretch of time that was asked of Prometheus, for each kind of series, and what came back.
CREATE TABLE main.coverage (
    cluster VARCHAR NOT NULL,
    signal VARCHAR NOT NULL,  -- usage (cAdvisor's series) or state (those of kube-state-metrics).
    start_time TIMESTAMPTZ NOT NULL,  -- When the stretch began, on a whole minute.
    end_time TIMESTAMPTZ NOT NULL,  -- When it ended, not included, on a whole minute.
    status VARCHAR NOT NULL,  -- complete; recent (stored, but too fresh to be final); gap (Prometheus had no samples); or failed. The next pull asks again for all but complete.
    reason VARCHAR  -- Why it is not complete.
);
