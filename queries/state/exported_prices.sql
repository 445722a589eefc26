-- One row per stretch of an offering or a node with one price.
INSERT INTO exported_prices BY NAME
SELECT
    cluster, name AS source, start_time, end_time,
    part ->> 'node' AS node,
    part ->> 'instance_type' AS instance_type,
    part ->> 'capacity_type' AS capacity_type,
    part ->> 'zone' AS zone,
    amounts['price'] AS price_per_hour
FROM state_objects
-- Karpenter gives 0 for an offering whose price it does not know.
WHERE kind = 'price' AND amounts['price'] > 0;
