-- One row per container of a stored Deployment that runs $program. Only autoscalers' images are stored.
SELECT split_part(image, ':', 2) AS version, args
FROM (
    SELECT namespace, name, (container ->> 'image') AS image, (container -> 'args')::VARCHAR[] AS args
    FROM (
        SELECT namespace, name, unnest(manifest -> '$.spec.template.spec.containers[*]') AS container
        FROM manifests WHERE kind = 'Deployment'
    )
)
WHERE split_part(image, ':', 1) = $program
ORDER BY namespace, name
