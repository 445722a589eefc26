-- One row per row of `recommendations`, in reading order.
SELECT * FROM recommendations ORDER BY namespace, workload_kind, workload, container, resource;
