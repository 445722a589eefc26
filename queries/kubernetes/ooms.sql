-- One row per OOM kill that a container's status showed, with the request when it first did.
WITH containers AS (
    SELECT
        namespace,
        name AS pod,
        first_seen,
        unnest(from_json(facts -> 'containers', '[{
            "container": "VARCHAR", "memory_request_bytes": "BIGINT", "oom_times": ["TIMESTAMPTZ"]
        }]'), max_depth := 2)
    FROM _store.sightings
    WHERE kind = 'Pod'
)
SELECT timestamp, namespace, pod, container, arg_min_null(memory_request_bytes, first_seen) AS memory_request_bytes
FROM (SELECT *, unnest(oom_times) AS timestamp FROM containers)
GROUP BY ALL;
