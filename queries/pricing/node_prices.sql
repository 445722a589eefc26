-- One row per node, price and unbroken stretch.
WITH stretches AS (
    SELECT *, count(*) FILTER (is_first) OVER (PARTITION BY node ORDER BY start_time) AS stretch
    FROM (
        SELECT *, start_time IS DISTINCT FROM lag(end_time) OVER (PARTITION BY node ORDER BY start_time) AS is_first
        FROM node_facts
    )
)
SELECT * EXCLUDE (stretch) FROM (
    SELECT
        node,
        stretch,
        node_group,
        node_group_inferred,
        instance_type,
        zone,
        capacity_type,
        set_aside,
        price_per_hour,
        price_source,
        currency,
        min(start_time) AS start_time,
        max(end_time) AS end_time,
        steady_sum(epoch(end_time) - epoch(start_time)) / 3600 AS node_hours,
        steady_sum(price_per_hour * (epoch(end_time) - epoch(start_time))) / 3600 AS cost
    FROM stretches
    GROUP BY ALL
)
ORDER BY node, start_time
