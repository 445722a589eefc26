-- What kube-state-metrics and the autoscalers exported, from which the pulled stretches are derived.

-- One row per series, without the labels of whoever scraped it. jobs/pull/state/identity.py
-- describes the columns.
CREATE TABLE _store.state_series (
    series_id BIGINT NOT NULL,
    kind VARCHAR NOT NULL,
    namespace VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    part VARCHAR NOT NULL,
    uid VARCHAR NOT NULL,
    fact VARCHAR NOT NULL,
    container VARCHAR NOT NULL,
    item VARCHAR NOT NULL,
    detail VARCHAR NOT NULL,
    note VARCHAR NOT NULL,
    node VARCHAR NOT NULL,
    exporter_node VARCHAR NOT NULL,
    doubtful_node VARCHAR NOT NULL
);

-- One row per run of samples with one value. Runs of one series and value never overlap.
CREATE TABLE _store.state_runs (
    series_id BIGINT NOT NULL,
    value DOUBLE NOT NULL,  -- NaN stands for an impossible value.
    first_ms BIGINT NOT NULL,
    last_ms BIGINT NOT NULL,
    last_step_ms BIGINT NOT NULL  -- From the sample before the last; 0 if there was none.
);
