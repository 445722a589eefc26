-- One row per resource and what stranded it, by what stranded most in each node's hour.
SELECT resource, stranded_by, sum(stranded) AS stranded
FROM node_capacity
WHERE hour + INTERVAL 1 HOUR > $window_start AND hour < $window_end AND stranded_by IS NOT NULL
GROUP BY ALL
ORDER BY resource, 3 DESC;
