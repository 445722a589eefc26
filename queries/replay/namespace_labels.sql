-- One row per source of a namespace's labels, the better one last.
SELECT namespace, labels::VARCHAR AS labels
FROM (
    SELECT namespace, labels, 1 AS trust FROM namespaces
    UNION ALL
    SELECT name, manifest -> '$.metadata.labels', 2 FROM manifests WHERE kind = 'Namespace'
)
WHERE labels IS NOT NULL
ORDER BY trust, namespace
