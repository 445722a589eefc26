-- One row per instance type that is among a group's cheapest, or in use there.
SELECT * FROM history.instance_type_ranking
WHERE run_id = $run_id AND node_group = $node_group AND (rank <= $most OR in_use)
ORDER BY cost, instance_type
LIMIT 2 * $most;
