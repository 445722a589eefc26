-- One row per source of prices, and one with NULL for nodes that have no price: what they cost.
SELECT
    price_source,
    any_value(currency) AS currency,
    count(DISTINCT node) AS nodes,
    sum(node_hours) AS node_hours,
    sum(cost) AS cost
FROM history.node_prices
WHERE run_id = $run_id AND set_aside IS NULL
GROUP BY price_source
ORDER BY sum(cost) DESC NULLS LAST, price_source;
