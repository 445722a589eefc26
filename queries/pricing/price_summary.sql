-- One row per source of prices among the window's nodes.
SELECT
    price_source,
    count(DISTINCT node) AS nodes,
    count(DISTINCT node) FILTER (lacks_spot_price) AS without_spot_price,
    count(DISTINCT node) FILTER (instance_type IS NULL) AS without_type,
    count(DISTINCT node) FILTER (node_group_inferred) AS without_group,
    coalesce(list_sort(list(DISTINCT instance_type) FILTER (instance_type IS NOT NULL)), []) AS instance_types
FROM node_facts
WHERE set_aside IS NULL
GROUP BY price_source
ORDER BY nodes DESC, price_source
