-- One row: the file's format version and its cluster. Everything in `_store` is private.
CREATE SCHEMA _store;
CREATE SCHEMA history;
CREATE TABLE _store.database (
    format_version INTEGER NOT NULL,
    cluster VARCHAR,
    -- True from a pull's first stored chunk until the public tables show it.
    pull_unfinished BOOLEAN NOT NULL,
    -- The --select flags under which `coverage` was made.
    pull_selection VARCHAR
);
INSERT INTO _store.database VALUES (0, NULL, false, NULL);
CREATE MACRO _store.cluster_name() AS (SELECT coalesce(cluster, 'default') FROM _store.database);

-- A key as kube-state-metrics spells it: eks.amazonaws.com/capacityType gives
-- eks_amazonaws_com_capacity_type.
CREATE MACRO _store.metric_spelling(name) AS
    lower(regexp_replace(regexp_replace(name, '[^a-zA-Z0-9_]', '_', 'g'), '([a-z0-9])([A-Z])', '\1_\2', 'g'));

-- A label or annotation out of a JSON object, under either spelling; NULL if absent or empty.
CREATE MACRO _store.label(labels, name) AS nullif(coalesce(
    json_extract_string(labels, '/' || replace(replace(name, '~', '~0'), '/', '~1')),
    json_extract_string(labels, '/' || _store.metric_spelling(name))
), '');
