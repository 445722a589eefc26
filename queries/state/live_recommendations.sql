-- One row per stretch of the live VPA's recommendation for a container and resource.
INSERT INTO live_recommendations BY NAME
SELECT
    cluster, namespace, name AS workload, start_time, end_time,
    part ->> 'kind' AS workload_kind,
    part ->> 'container' AS container,
    part ->> 'resource' AS resource,
    amounts['lowerbound'] * if(resource = 'cpu', 1000, 1) AS lower_bound,
    amounts['target'] * if(resource = 'cpu', 1000, 1) AS target,
    amounts['upperbound'] * if(resource = 'cpu', 1000, 1) AS upper_bound
FROM state_objects
WHERE kind = 'vpa';
