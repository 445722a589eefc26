-- One row per finding, with its latest wording. Pods that can never be placed come first.
SELECT
    node_group,
    bool_or(node_group_inferred) AS inferred,
    finding,
    subject,
    min(start_time) AS start_time,
    max(end_time) AS end_time,
    count(*) AS stretches,
    arg_max(explanation, (end_time, explanation)) AS explanation,
    arg_max(fix, (end_time, explanation)) AS fix,
    count(*) OVER () AS out_of
FROM history.node_group_findings
WHERE run_id = $run_id
GROUP BY node_group, finding, subject
ORDER BY
    list_position(['pod-in-gap', 'mixed-instance-types', 'mixed-taints', 'mixed-labels', 'mixed-allocatable', 'multiple-zones'], finding) NULLS LAST,
    node_group, finding, subject
LIMIT $most;
