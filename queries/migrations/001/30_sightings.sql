-- One row per look at the pods or the nodes. The records of source kubernetes are derived from these tables.
CREATE TABLE _store.listings (
    kind VARCHAR NOT NULL,
    -- The namespace that was listed; empty for the whole cluster.
    scope VARCHAR NOT NULL,
    seen_at TIMESTAMPTZ NOT NULL,
    -- Where its minute starts: a little before seen_at, if its usage was measured then.
    since TIMESTAMPTZ NOT NULL,
    -- True if the poll before it failed.
    after_gap BOOLEAN NOT NULL,
    -- Files with no time of their own that count as one moment share a number; else NULL.
    dump INTEGER
);

-- One row per run of listings that showed a pod or a node unchanged.
CREATE TABLE _store.sightings (
    kind VARCHAR NOT NULL,
    namespace VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    first_seen TIMESTAMPTZ NOT NULL,
    last_seen TIMESTAMPTZ NOT NULL,
    facts JSON NOT NULL,
    dump INTEGER,
    -- The latest time inside the object, which is the least that a dump's own time can be.
    latest_time TIMESTAMPTZ
);

-- One row per ReplicaSet, Job or ReplicationController ever seen, and its owner if it has one.
CREATE TABLE _store.controllers (
    namespace VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    owner_kind VARCHAR,
    owner VARCHAR
);

-- Listings up to a quarter of an hour apart, with a minute to spare, watch the time between them.
CREATE MACRO _store.close_together(earlier, later) AS coalesce(later - earlier <= INTERVAL 16 MINUTE, false);
