-- One row per set of pods that the scheduler would see as alike, in order, with the nodes that ran them.
SELECT
    namespace,
    kind,
    name,
    millicores,
    memory_bytes,
    milligpus,
    spec_seen,
    has_template,
    pod_labels,
    pod_annotations,
    pod_tolerations,
    pod_constraints,
    max(owner_kind) AS owner_kind,
    min(pod) AS pod,
    coalesce(list(DISTINCT node) FILTER (node IS NOT NULL), []) AS nodes
FROM replay_pods
WHERE NOT set_aside
GROUP BY ALL
ORDER BY min(spec)
