-- One row per rule and blocker that held under-used nodes, costliest first.
SELECT *, count(*) OVER () AS out_of
FROM history.blocker_costs
WHERE run_id = $run_id
ORDER BY if($priced, cost, node_hours) DESC NULLS LAST, rule, blocker
LIMIT $most;
