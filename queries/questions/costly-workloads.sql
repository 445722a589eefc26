-- Which workloads cost most?
-- $team = *
-- $top = 20
SELECT team, namespace, workload_kind, workload, round(sum(cost), 2) AS cost, round(sum(idle_cost), 2) AS idle_cost,
    any_value(currency) AS currency,
    coalesce(max(price_source) FILTER (contains(price_source, 'assumed')), max(price_source)) AS price_source
FROM workload_costs
WHERE team GLOB $team
GROUP BY ALL
ORDER BY cost DESC NULLS LAST, namespace, workload
LIMIT $top::INTEGER
