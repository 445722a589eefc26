-- One row per stretch for which one rule held an under-used node. Reads `stays`.
WITH named AS (
    SELECT
        stay.* EXCLUDE (rule, pod),
        node.node,
        node.node_group,
        node.price_source,
        node.currency,
        own.namespace,
        own.pod,
        own.controller,
        own.namespace || '/' || own.workload AS workload,
        own.namespace || '/' || own.pod AS pod_name,
        (stay.end_us - stay.start_us) / 3600e6 AS node_hours,
        CASE
            WHEN stay.rule = 'nothing-visible' AND stay.end_us - stay.start_us <= $wait_us AND stay.end_us < $end_us
                THEN 'waiting'
            ELSE stay.rule
        END AS rule
    FROM stays AS stay
    JOIN audit_nodes AS node USING (stretch)
    LEFT JOIN audit_pods AS own ON stay.pod = own.pod_row
)
SELECT
    node,
    node_group,
    if(karpenters, 'karpenter', 'cluster-autoscaler') AS autoscaler,
    make_timestamptz(start_us) AS start_time,
    make_timestamptz(end_us) AS end_time,
    node_hours,
    utilized_hours / node_hours AS utilization,
    rule,
    CASE
        WHEN rule = 'pdb' THEN namespace || '/' || budget_name
        WHEN rule IN ('scale-down-disabled', 'node-do-not-disrupt') THEN node
        WHEN rule = 'no-room' OR pod IS NULL THEN node_group
        ELSE workload
    END AS blocker,
    namespace,
    pod,
    nullif(cost, 'nan') AS cost,
    nullif(cash_cost, 'nan') AS cash_cost,
    price_source,
    currency,
    CASE rule
        WHEN 'control-plane' THEN 'It is a control plane node, which no autoscaler removes.'
        WHEN 'scale-down-disabled' THEN 'It is annotated cluster-autoscaler.kubernetes.io/scale-down-disabled.'
        WHEN 'node-do-not-disrupt' THEN 'It is annotated karpenter.sh/do-not-disrupt.'
        WHEN 'consolidation-disabled' THEN format('NodePool {} never consolidates: see its consolidateAfter, budgets and replicas.', node_group)
        WHEN 'when-empty-policy' THEN format('NodePool {} only removes empty nodes: see its consolidationPolicy and budgets.', node_group)
        WHEN 'group-minimum' THEN format('Group {} may not go below its minimum size of {}.', node_group, minimum)
        WHEN 'daemonset-requests' THEN 'Only its DaemonSet and static pods keep it above the threshold. See --ignore-daemonsets-utilization of cluster-autoscaler.'
        WHEN 'do-not-disrupt' THEN format('Pod {} is annotated karpenter.sh/do-not-disrupt.', pod_name)
        WHEN 'safe-to-evict' THEN format('The safe-to-evict annotation of pod {} forbids its eviction.', pod_name)
        WHEN 'bare-pod' THEN format('Pod {} has no controller to make it again.', pod_name)
        WHEN 'custom-controller' THEN format('Pod {} belongs to a {}, which cluster-autoscaler does not trust to make it again.', pod_name, controller)
        WHEN 'kube-system-pod' THEN format('Pod {} is in kube-system, has no known PDB, and is under an hour old.', pod_name)
        WHEN 'local-storage' THEN format('Pod {} has a hostPath or an emptyDir on disk, and is not marked safe to evict.', pod_name)
        WHEN 'pdb' THEN format('PDB {}/{} allows no eviction of pod {}', namespace, budget_name, pod) || budget_basis || '.'
        WHEN 'several-pdbs' THEN format('Pod {} is under several PDBs, so it cannot be evicted.', pod_name)
        WHEN 'no-room' THEN format('Pod {} fits on no node that would stay.', pod_name)
            || if(karpenters, ' Whether Karpenter could swap the node for a cheaper one was not judged.', '')
        WHEN 'waiting' THEN 'It could go, but for no longer than the ten minutes that an autoscaler commonly waits.'
        ELSE 'Nothing visible holds it, and its pods fit elsewhere. Not seen: ' || unseen || '.'
    END AS explanation
FROM named
ORDER BY node, start_us
