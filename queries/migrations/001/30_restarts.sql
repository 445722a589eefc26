-- One row per scrape that showed a container's restart count to have risen.
CREATE TABLE main.restarts (
    cluster VARCHAR NOT NULL,
    timestamp TIMESTAMPTZ NOT NULL,  -- The time of that scrape.
    namespace VARCHAR NOT NULL,
    pod VARCHAR NOT NULL,
    uid VARCHAR,  -- The pod's uid.
    container VARCHAR NOT NULL,
    restarts INTEGER NOT NULL  -- How many there were since the scrape before.
);
