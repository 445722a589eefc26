-- One row per set of pods that are alike, in order.
SELECT DISTINCT ON (spec)
    namespace, workload, controller, fully_seen, pod_labels, pod_annotations, pod_tolerations, pod_constraints
FROM audit_pods
ORDER BY spec
