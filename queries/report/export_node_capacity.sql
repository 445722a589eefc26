-- One row per row of `node_capacity` in the window.
SELECT * FROM node_capacity
WHERE hour + INTERVAL 1 HOUR > $window_start AND hour < $window_end AND $accounted
ORDER BY hour, node, resource;
