-- One row per resource: VPA's targets, summed over the pods that run at the end.
SELECT resource, sum(target::DOUBLE * replicas) AS target
FROM history.recommendations
WHERE run_id = $run_id AND reason <> 'no-samples' AND replicas > 0
GROUP BY resource
ORDER BY resource;
