-- One row per workload, with the team that owns it now and what says so.
CREATE OR REPLACE TEMP TABLE workload_teams AS
WITH workloads AS (
    SELECT namespace, workload_kind, workload, arg_max(team, (start_time, team)) AS pod_team
    FROM (
        SELECT namespace, workload_kind, workload, start_time, _store.label(labels, $team_label) AS team
        FROM pods
        UNION ALL BY NAME
        SELECT namespace, workload_kind, workload FROM _store.series WHERE workload IS NOT NULL
    )
    GROUP BY ALL
),
labelled_namespaces AS (
    SELECT namespace, arg_max(_store.label(labels, $team_label), trust) AS namespace_team
    FROM (
        SELECT namespace, labels, 3 AS trust FROM namespaces
        UNION ALL
        SELECT name, manifest -> '$.metadata.labels', 2 FROM manifests WHERE kind = 'Namespace'
        UNION ALL
        SELECT namespace, annotations, 1 FROM namespaces
    )
    GROUP BY ALL
),
mapped AS (
    SELECT namespace, workload_kind, workload, arg_min(team, place) AS mapped_team
    FROM workloads
    JOIN (
        SELECT
            unnest($patterns::VARCHAR[]) AS pattern,
            unnest($teams::VARCHAR[]) AS team,
            generate_subscripts($teams::VARCHAR[], 1) AS place
    ) ON (namespace || '/' || workload) GLOB pattern
    GROUP BY ALL
)
SELECT
    namespace,
    workload_kind,
    workload,
    coalesce(pod_team, namespace_team, mapped_team, namespace) AS team,
    CASE
        WHEN pod_team IS NOT NULL THEN 'pod label'
        WHEN namespace_team IS NOT NULL THEN 'namespace label'
        WHEN mapped_team IS NOT NULL THEN 'map'
        ELSE 'namespace'
    END AS team_source
FROM workloads
LEFT JOIN labelled_namespaces USING (namespace)
LEFT JOIN mapped USING (namespace, workload_kind, workload);
