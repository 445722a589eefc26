-- One row per namespace, as Prometheus last saw it.
CREATE TABLE main.namespaces (
    cluster VARCHAR NOT NULL,
    namespace VARCHAR NOT NULL,
    labels JSON,  -- An object of the labels that are known.
    annotations JSON  -- An object of the annotations that name a team.
);
