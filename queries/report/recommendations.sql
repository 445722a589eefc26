-- One row per container of a workload, with both of its recommendations; the largest first.
WITH containers AS (
    SELECT
        namespace,
        workload_kind,
        workload,
        container,
        any_value(team) AS team,
        max(replicas) AS replicas,
        bool_or(low_confidence) AS low_confidence,
        map(list(resource), list({
            request: current_request, target: if(reason = 'no-samples', NULL, target), reason: reason
        })) AS resources,
        -- A core weighs as much as 4 GiB, as on a general-purpose machine.
        sum(
            greatest(current_request, target)::DOUBLE * greatest(replicas, 1) / if(resource = 'cpu', 1000, 4 * 2 ** 30)
        ) AS size
    FROM history.recommendations
    WHERE run_id = $run_id
    GROUP BY ALL
)
SELECT *, count(*) OVER () AS out_of
FROM containers
ORDER BY size DESC, namespace, workload, workload_kind, container
LIMIT $most;
