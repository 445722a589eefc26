-- One row per row of `new_recommendations`, as `recommendations` holds it.
SELECT
    new_recommendations.* EXCLUDE (last_seen_us),
    make_timestamptz(last_seen_us) AS last_seen,
    coalesce(team, namespace) AS team
FROM new_recommendations
LEFT JOIN workload_teams USING (namespace, workload_kind, workload)
ORDER BY namespace, workload, workload_kind, container, resource;
