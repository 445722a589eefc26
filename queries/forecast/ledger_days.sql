-- One row per known day and metric of the cluster and of each node group, from every stored hour of the ledger.
-- A day is known if at least $least_hours of it are. A group that has no nodes then counts as 0.
CREATE OR REPLACE TEMP TABLE forecast_history AS
WITH stored AS (
    SELECT * REPLACE (epoch_us(hour) // 3600000000 AS hour)
    FROM node_capacity
    WHERE hour < $end AND node_capacity.hour >= coalesce($start::TIMESTAMPTZ, '-infinity')
),
today AS (
    SELECT
        arg_max(currency, hour) AS currency,
        -- Without kube-state-metrics every hour has a gap, and its usage is whole all the same.
        min(gap_hours) > 0 AS always_gaps
    FROM stored
),
amounts AS (
    SELECT
        hour, any_value(covered_hours) AS hours,
        if(grouping(node_group) = 1, 'cluster', 'node_group') AS scope,
        if(grouping(node_group) = 1, _store.cluster_name(), node_group) AS name,
        steady_sum(if(resource = 'cpu', requested, NULL)) AS cpu_requested,
        steady_sum(if(resource = 'cpu', used, NULL)) AS cpu_used,
        steady_sum(if(resource = 'memory', requested, NULL)) AS memory_requested,
        steady_sum(if(resource = 'memory', used, NULL)) AS memory_used,
        steady_sum(if(resource = 'gpu', requested, NULL)) AS gpu_requested,
        steady_sum(if(resource = 'cpu', node_hours, NULL)) AS nodes,
        if(
            bool_or(price_source <> 'assumed')
                AND (scope <> 'cluster' OR steady_sum(if(price_source = 'assumed', stored.cost, 0)) <= $most_assumed * steady_sum(stored.cost)),
            24 * steady_sum(if(stored.currency = today.currency, stored.cost, NULL)),
            NULL
        ) AS cost,
        steady_sum(if(resource = 'cpu', capacity, NULL)) AS cpu_capacity,
        steady_sum(if(resource = 'memory', capacity, NULL)) AS memory_capacity,
        steady_sum(if(resource = 'cpu', capacity - reserved, NULL)) AS cpu_allocatable,
        steady_sum(if(resource = 'memory', capacity - reserved, NULL)) AS memory_allocatable
    FROM stored, today
    WHERE gap_hours = 0 OR always_gaps
    GROUP BY GROUPING SETS ((hour), (hour, node_group))
    HAVING name IS NOT NULL
),
hourly AS (
    UNPIVOT (SELECT hour, hours, scope, name, COLUMNS(* EXCLUDE (hour, hours, scope, name))::DOUBLE FROM amounts)
    ON COLUMNS(* EXCLUDE (hour, hours, scope, name)) INTO NAME metric VALUE amount
),
-- A whole cluster that uses or requests nothing was not observed. Only GPUs may really lie unasked.
known_hours AS (
    SELECT hour, hours, metric FROM hourly WHERE scope = 'cluster' AND (amount > 0 OR metric = 'gpu_requested')
),
series AS (
    SELECT scope, name, metric, min(hour) // 24 AS first_day FROM hourly GROUP BY ALL HAVING max(amount) > 0
)
SELECT
    scope, name, metric, hour // 24 AS day,
    coalesce(steady_sum(amount), 0) / steady_sum(known_hours.hours) AS value,
    coalesce(max(amount / known_hours.hours), 0) AS peak,
    min(coalesce(amount, 0) / known_hours.hours) AS trough,
    any_value(currency) AS currency
FROM series
JOIN known_hours USING (metric)
LEFT JOIN hourly USING (scope, name, metric, hour)
CROSS JOIN today
WHERE hour // 24 >= first_day
GROUP BY ALL
HAVING steady_sum(known_hours.hours) >= $least_hours;
