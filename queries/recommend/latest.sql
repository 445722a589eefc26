-- One row per row of `recommendations`, in reading order.
SELECT * FROM recommendations ORDER BY namespace, workload, workload_kind, container, resource;
