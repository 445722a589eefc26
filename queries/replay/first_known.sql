-- One row: the first instant of the window at which a pod or a node is known, and how many stretches are stored.
WITH stretches AS (
    SELECT start_time, end_time FROM pods UNION ALL SELECT start_time, end_time FROM nodes
)
SELECT
    min(greatest(start_time, $start::TIMESTAMPTZ)) FILTER (
        start_time < $end AND coalesce(end_time > $start::TIMESTAMPTZ, true)
    ) AS start_time,
    count(*) AS stretches
FROM stretches
