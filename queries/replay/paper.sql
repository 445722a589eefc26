-- One row per resource that pods requested on priced nodes in the window, from the ledger. An hour at the window's edge counts by its part.
WITH hours AS (
    SELECT
        resource, requested, idle, cost / capacity AS rate,
        least(1, epoch(least(hour + INTERVAL 1 HOUR, $end) - greatest(hour, $start)) / 3600 / covered_hours) AS part
    FROM node_capacity
    WHERE hour < $end AND hour + INTERVAL 1 HOUR > $start AND resource <> 'gpu' AND capacity > 0 AND cost IS NOT NULL
)
SELECT
    resource,
    steady_sum(hours.requested * part) AS requested,
    steady_sum(idle * hours.rate * part) AS idle_cost,
    steady_sum(hours.requested * hours.rate * part) / steady_sum(hours.requested * part) AS rate
FROM hours
GROUP BY resource
HAVING steady_sum(hours.requested * part) > 0
ORDER BY resource
