-- One row per day, team and resource, and for what no team owns.
WITH charged AS (
    SELECT
        day, resource,
        if(shared, '(shared)', team) AS team,
        NOT shared AS is_team,
        steady_sum(requested + burst) AS allocated,
        coalesce(steady_sum(if(on_node, requested + burst, NULL)), 0) AS on_nodes,
        steady_sum(requested) AS requested,
        steady_sum(used) AS used,
        steady_sum(idle) AS idle,
        steady_sum(requested - (used - burst) - idle) AS unmeasured,
        steady_sum(cost) AS cost,
        steady_sum(idle_cost) AS idle_cost
    FROM ledger_charges
    GROUP BY ALL
),
bills AS (
    SELECT
        day, resource,
        steady_sum(hours * capacity) AS capacity,
        steady_sum(hours * (capacity - allocatable)) AS reserved,
        steady_sum(hours * price) AS bill,
        steady_sum(hours * (capacity - allocatable) * rate) AS reserved_cost,
        string_agg(DISTINCT price_source, ', ' ORDER BY price_source) AS price_source
    FROM (SELECT place_id, hour // 24 AS day, steady_sum(hours) AS hours FROM ledger_spans GROUP BY ALL)
    JOIN ledger_places USING (place_id)
    JOIN ledger_sizes AS sizes USING (place_id)
    WHERE kind = 'node' AND (resource <> 'gpu' OR sizes.capacity > 0 OR price > 0)
    GROUP BY ALL
),
leftovers AS (
    SELECT
        bills.*,
        capacity - reserved - coalesce(taken, 0) AS unallocated,
        bill - coalesce(reserved_cost, 0) - coalesce(taken_cost, 0) AS unallocated_cost
    FROM bills
    LEFT JOIN (SELECT day, resource, steady_sum(on_nodes) AS taken, steady_sum(cost) AS taken_cost FROM charged GROUP BY ALL)
        USING (day, resource)
),
parts AS (
    SELECT *, if(is_team, NULL, 'shared') AS pot FROM charged
    UNION ALL BY NAME
    SELECT day, resource, '(reserved)' AS team, false AS is_team, 'shared' AS pot,
        reserved AS allocated, reserved AS on_nodes, reserved_cost AS cost
    FROM bills
    WHERE reserved <> 0
    UNION ALL BY NAME
    SELECT
        day, resource, false AS is_team,
        if(placement_known AND requests_known, '(unallocated)', '(unknown)') AS team,
        if(placement_known AND requests_known, 'unallocated', NULL) AS pot,
        if(abs(unallocated) <= 1e-12 * capacity, 0, unallocated) AS allocated,
        allocated AS on_nodes,
        if(abs(unallocated_cost) <= 1e-12 * bill, 0, unallocated_cost) AS cost
    FROM leftovers
    JOIN ledger_resources USING (resource)
),
weighed AS (
    SELECT
        *,
        coalesce(steady_sum(on_nodes) FILTER (is_team) OVER pots, 0) AS all_teams,
        if(is_team AND on_nodes > 0, on_nodes / all_teams, NULL) AS weight,
        weight * steady_sum(on_nodes) FILTER (pot = 'unallocated') OVER pots AS unallocated_share,
        weight * coalesce(steady_sum(on_nodes) FILTER (pot = 'shared') OVER pots, 0) AS shared_share,
        weight * steady_sum(cost) FILTER (pot = 'unallocated') OVER pots AS unallocated_cost,
        weight * steady_sum(if(pot = 'shared', cost, 0 * cost)) OVER pots AS shared_cost
    FROM parts
    WINDOW pots AS (PARTITION BY day, resource)
)
SELECT
    make_timestamptz(day * 86400000000) AS day,
    team, is_team, resource, unit, allocated, used, unallocated_share, shared_share,
    if(requests_known, requested, NULL) AS requested,
    if(requests_known, idle, NULL) AS idle,
    if(requests_known, if(unmeasured <= 1e-12 * allocated, 0, unmeasured), NULL) AS unmeasured,
    cost, unallocated_cost, shared_cost,
    if(requests_known AND (used + weighed.idle > 0 OR weighed.requested = 0), idle_cost, NULL) AS idle_cost,
    CASE
        WHEN pot IS NOT NULL AND all_teams > 0 THEN if(cost IS NULL, NULL, 0)
        WHEN coalesce(cost, unallocated_cost, shared_cost) IS NOT NULL
            THEN coalesce(cost, 0) + coalesce(unallocated_cost, 0) + coalesce(shared_cost, 0)
    END AS total_cost,
    if(total_cost IS NULL, NULL, (SELECT max(currency) FROM ledger_places)) AS currency,
    if(total_cost IS NULL, NULL, price_source) AS price_source
FROM weighed
JOIN ledger_resources USING (resource)
LEFT JOIN bills USING (day, resource)
ORDER BY day, is_team DESC, team, position;
