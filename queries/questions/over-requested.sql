-- Which containers request far more than VPA would?
-- $resource = cpu
-- $team = *
-- $top = 20
SELECT team, namespace, workload, container, replicas,
    format_amount(resource, current_request) AS request,
    format_amount(resource, target) AS vpa_target,
    format_amount(resource, (current_request - target) * replicas) AS excess,
    low_confidence
FROM recommendations
WHERE resource = $resource AND team GLOB $team AND reason <> 'no-samples' AND replicas > 0 AND current_request > target
ORDER BY (current_request - target) * replicas DESC, namespace, workload, container
LIMIT $top::INTEGER
