-- One row per stretch of a LimitRange's rule for one type and resource.
INSERT INTO limit_ranges BY NAME
SELECT
    cluster, namespace, name AS limit_range, start_time, end_time,
    part ->> 'type' AS type,
    part ->> 'resource' AS resource,
    amounts['min'] AS minimum,
    amounts['max'] AS maximum,
    amounts['defaultrequest'] AS default_request,
    amounts['default'] AS default_limit,
    amounts['maxlimitrequestratio'] AS max_limit_request_ratio,
    unit_of(resource) AS unit
FROM state_objects
WHERE kind = 'limit_range';
