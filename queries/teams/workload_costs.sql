-- One row per container of a workload, team and resource.
WITH summed AS (
    SELECT
        namespace, workload_kind, workload, container, team, shared, resource,
        NOT bool_and(request_unknown) AS known,
        steady_sum(requested) AS requested,
        steady_sum(used) AS used,
        steady_sum(idle) AS idle,
        steady_sum(burst) AS burst,
        steady_sum(cost) AS cost,
        steady_sum(idle_cost) AS idle_cost,
        nullif(array_to_string(list_sort(list_distinct(list(price_source))), ', '), '') AS price_source
    FROM ledger_charges
    GROUP BY ALL
)
SELECT
    namespace, workload_kind, workload, container, team, shared, resource, unit, used, cost, price_source,
    if(known, summed.requested, NULL) AS requested,
    if(known, summed.idle, NULL) AS idle,
    if(known, summed.burst, NULL) AS burst,
    if(known, if(left_over <= 1e-12 * (summed.requested + used), 0, left_over), NULL) AS unmeasured,
    if(known AND (used + summed.idle > 0 OR summed.requested = 0), idle_cost, NULL) AS idle_cost,
    if(cost IS NULL, NULL, (SELECT max(currency) FROM ledger_places)) AS currency
FROM (SELECT *, requested - (used - burst) - idle AS left_over FROM summed) AS summed
JOIN ledger_resources USING (resource)
ORDER BY namespace, workload_kind, workload, container, resource, team;
