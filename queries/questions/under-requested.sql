-- Which containers request less than VPA would, or nothing?
-- $resource = memory
-- $team = *
-- $top = 20
SELECT team, namespace, workload, container, oom_kills,
    format_amount(resource, current_request) AS request,
    format_amount(resource, target) AS vpa_target,
    low_confidence
FROM recommendations
WHERE resource = $resource AND team GLOB $team AND reason NOT IN ('no-samples', 'floor') AND coalesce(current_request, 0) < target
ORDER BY target - coalesce(current_request, 0) DESC, namespace, workload, container
LIMIT $top::INTEGER
