-- One row per Kubernetes object, as last imported or seen, without environment values or secrets.
CREATE TABLE main.manifests (
    cluster VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,  -- Such as VerticalPodAutoscaler or NodePool.
    namespace VARCHAR,  -- NULL for an object of the whole cluster.
    name VARCHAR NOT NULL,  -- The object's name.
    manifest JSON NOT NULL,  -- The object, with its own field names.
    source VARCHAR NOT NULL  -- import or snapshot.
);
