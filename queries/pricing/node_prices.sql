-- One row per node and price.
SELECT
    node,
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
    sum(epoch(end_time) - epoch(start_time)) / 3600 AS node_hours,
    sum(price_per_hour * (epoch(end_time) - epoch(start_time))) / 3600 AS cost
FROM node_facts
GROUP BY ALL
ORDER BY node, start_time
