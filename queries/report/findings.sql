-- One row per finding, with its latest wording and amounts, for the first groups. Pods that can never be placed come first.
WITH latest AS (
    SELECT
        node_group,
        bool_or(node_group_inferred) AS inferred,
        finding,
        subject,
        finding IN ('template-gap', 'daemonset-load', 'template-tags') AS of_template,
        min(start_time) AS start_time,
        max(end_time) AS end_time,
        count(*) AS stretches,
        first(COLUMNS(['explanation', 'fix', 'template_amount', 'observed_amount', 'template_source']) ORDER BY end_time DESC, explanation)
    FROM history.node_group_findings
    WHERE run_id = $run_id
    GROUP BY node_group, finding, subject
)
SELECT *, count(*) OVER () AS out_of
FROM latest
-- Each group has several rows about its template, and they are shown together.
QUALIFY dense_rank() OVER (
    PARTITION BY of_template
    ORDER BY finding <> 'pod-in-gap', node_group, if(of_template, NULL, (finding, subject))
) <= $most
ORDER BY finding <> 'pod-in-gap', node_group, finding, subject;
