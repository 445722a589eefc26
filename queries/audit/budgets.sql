-- One row per PodDisruptionBudget that a manifest or kube-state-metrics shows.
WITH written AS (
    SELECT
        namespace,
        name,
        coalesce(manifest -> 'spec', '{}')::VARCHAR AS spec,
        -- A file that no cluster has seen may hold a status of zeros.
        if(
            (manifest ->> '$.status.expectedPods') = '0' OR $end < $history_end,
            NULL,
            try_cast(manifest ->> '$.status.disruptionsAllowed' AS INTEGER)
        ) AS last_allowed
    FROM manifests
    WHERE kind = 'PodDisruptionBudget'
),
measured AS (
    SELECT
        namespace,
        pdb AS name,
        list([epoch_us(start_time), epoch_us(end_time), disruptions_allowed] ORDER BY start_time) AS statuses,
        bool_or(disruptions_allowed = 0 AND expected_pods IS DISTINCT FROM 0) AS ran_out
    FROM pdbs
    WHERE disruptions_allowed IS NOT NULL AND start_time < $end AND end_time > $start
    GROUP BY ALL
)
SELECT namespace, name, spec, last_allowed, coalesce(statuses, []) AS statuses, ran_out
FROM written
FULL JOIN measured USING (namespace, name)
ORDER BY namespace, name
