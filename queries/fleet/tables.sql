-- The fleet's own tables, of each cluster's latest `run`. Money is NULL where prices are only assumed.
CREATE TABLE fleet_clusters (
    cluster VARCHAR NOT NULL,
    status VARCHAR NOT NULL,
    problem VARCHAR,
    caveats VARCHAR[] NOT NULL,
    run_id BIGINT,
    window_start TIMESTAMPTZ,
    window_end TIMESTAMPTZ,
    coverage DOUBLE,
    nodes DOUBLE,
    currency VARCHAR,
    cost_per_month DOUBLE,
    idle_cost_per_month DOUBLE,
    saving_per_month DOUBLE,
    saving_is_rough BOOLEAN
);
CREATE TABLE fleet_team_clusters (
    team VARCHAR NOT NULL,
    cluster VARCHAR NOT NULL,
    currency VARCHAR,
    cost_per_month DOUBLE,
    idle_cost_per_month DOUBLE,
    cpu_allocated_cores DOUBLE,
    cpu_idle_cores DOUBLE,
    memory_allocated_gib DOUBLE,
    memory_idle_gib DOUBLE
);
-- A total is NULL if any of its parts is, so that no sum quietly leaves a cluster out.
CREATE VIEW fleet_teams AS
SELECT
    team, currency,
    list(cluster ORDER BY cluster) AS clusters,
    if(count(COLUMNS('_(month|cores|gib)$')) = count(*), sum(COLUMNS('_(month|cores|gib)$')), NULL)
FROM fleet_team_clusters
GROUP BY team, currency
ORDER BY cost_per_month DESC NULLS LAST, cpu_allocated_cores DESC NULLS LAST, team, currency;
