-- One row: a run's window, and what holds for its whole cluster.
-- Rates are over the hours in which something was seen, or a gap in the data would lower them.
WITH run AS (
    FROM runs WHERE run_id = $run_id
),
stored AS (
    SELECT 'pods' AS what, start_time, end_time FROM pods
    UNION ALL SELECT 'pods', start_time, end_time FROM containers
),
seen AS (
    FROM stored
    UNION ALL  -- What has been pruned since.
    SELECT 'pods', window_start, (SELECT min(start_time) FROM stored) FROM run
    UNION ALL
    SELECT 'nodes', start_time, end_time FROM history.node_prices WHERE run_id = $run_id AND set_aside IS NULL
    UNION ALL  -- A container that is known from its usage alone spans its gaps, and the ledger does not.
    SELECT DISTINCT 'ledger', hour, hour + INTERVAL 1 HOUR FROM node_capacity WHERE requested > 0
),
clipped AS (
    SELECT
        what,
        epoch(greatest(start_time, window_start)) AS starts,
        epoch(least(end_time, window_end)) AS ends,
        max(ends) OVER (
            PARTITION BY what ORDER BY starts, ends ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS seen_until
    FROM seen, run
),
hours AS (
    SELECT
        sum(hours) FILTER (what = 'nodes') AS hours_of_nodes,
        least(sum(hours) FILTER (what = 'pods'), sum(hours) FILTER (what = 'ledger')) AS hours_of_requests
    FROM (SELECT what, (ends - greatest(starts, seen_until)) / 3600 AS hours FROM clipped)
    WHERE hours > 0
),
costs AS (
    SELECT
        sum(total_cost) AS bill,
        sum(cost) FILTER (team = '(unallocated)' AND NOT is_team) AS unallocated_cost,
        any_value(currency) AS currency,
        coalesce(NOT bool_or(price_source LIKE '%assumed%'), false) AS priced
    FROM history.team_costs
    WHERE run_id = $run_id
)
SELECT
    window_end, run.coverage, warnings, hours.*, costs.*,
    (SELECT sum(pods_moved) FROM history.churn_groups WHERE run_id = $run_id) AS pods_moved
FROM run, hours, costs
