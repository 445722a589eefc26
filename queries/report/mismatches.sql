-- One row per recommendation that is among the furthest from its request, for each resource and direction.
WITH judged AS (
    SELECT
        * EXCLUDE (run_id, cluster),
        -- A CronJob between jobs counts as one pod.
        abs(target - coalesce(current_request, 0))::DOUBLE * greatest(replicas, 1) AS difference,
        CASE
            WHEN reason = 'no-samples' THEN NULL
            WHEN coalesce(current_request, 0) = 0 THEN 'unset'
            -- VPA's updater lets a tenth pass too. Its floor says nothing about a container's needs.
            WHEN current_request > 1.1 * target THEN 'over'
            WHEN target > 1.1 * current_request AND reason <> 'floor' THEN 'under'
        END AS direction,
        coalesce(replicas, 0) = 0 AND workload_kind <> 'CronJob' AS ended
    FROM history.recommendations
    WHERE run_id = $run_id
)
SELECT
    *,
    row_number() OVER (
        ranking ORDER BY
            ended,
            direction <> 'over' AND resource = 'memory' AND oom_kills > 0 DESC,
            difference DESC, namespace, workload, workload_kind, container
    ) AS place,
    count(*) OVER ranking AS out_of
FROM judged
WHERE direction IS NOT NULL
WINDOW ranking AS (PARTITION BY direction, resource)
QUALIFY place <= $most
ORDER BY direction, resource, place;
