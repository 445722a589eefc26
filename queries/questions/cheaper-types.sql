-- Which instance types would hold each node group's pods for less?
-- $top = 3
SELECT node_group, rank, instance_type, peak_nodes, round(saving, 2) AS saving_in_window, currency, price_source
FROM instance_type_ranking
WHERE rank <= $top::INTEGER AND saving > 0
ORDER BY node_group, rank
