-- One row per workload whose manifest has a pod template.
SELECT * FROM (
    SELECT
        namespace,
        kind AS workload_kind,
        name AS workload,
        coalesce(manifest -> '$.spec.template', manifest -> '$.spec.jobTemplate.spec.template')::VARCHAR AS template
    FROM manifests
    WHERE kind <> 'ReplicaSet' OR (namespace, name) IN (SELECT (namespace, workload) FROM pods)
)
WHERE json_exists(template, '$.spec.containers')
