-- One row per workload and resource on whose utilization an HPA scales, so that its request steers the replicas.
SELECT namespace, workload, target ->> 'metric' AS resource
FROM (
    SELECT namespace, coalesce(workload, hpa) AS workload, unnest(targets -> '$[*]') AS target
    FROM hpas
    WHERE start_time < $window_end AND end_time > $window_start
)
WHERE (target ->> 'type') = 'utilization'
UNION
SELECT namespace, workload, coalesce(metric ->> '$.resource.name', metric ->> '$.containerResource.name')
FROM (
    SELECT namespace, manifest ->> '$.spec.scaleTargetRef.name' AS workload, unnest(manifest -> '$.spec.metrics[*]') AS metric
    FROM manifests
    WHERE kind = 'HorizontalPodAutoscaler'
)
WHERE coalesce(metric ->> '$.resource.target.type', metric ->> '$.containerResource.target.type') = 'Utilization'
UNION
SELECT namespace, manifest ->> '$.spec.scaleTargetRef.name', 'cpu'
FROM manifests
WHERE kind = 'HorizontalPodAutoscaler' AND (manifest ->> '$.spec.targetCPUUtilizationPercentage') IS NOT NULL;
