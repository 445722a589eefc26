-- One row per rule and blocker. A month is 730 hours.
WITH totals AS (
    SELECT
        rule,
        blocker,
        currency,
        count(DISTINCT node) AS nodes,
        steady_sum(node_hours) AS node_hours,
        steady_sum(cost) AS cost,
        steady_sum(cash_cost) AS cash_cost,
        array_to_string(list_sort(list_distinct(list(price_source))), ', ') AS price_source
    FROM node_blockers
    GROUP BY ALL
),
monthly AS (
    SELECT
        *,
        if($hours >= 1, cost * 730 / $hours, NULL) AS monthly_cost,
        if($hours >= 1, cash_cost * 730 / $hours, NULL) AS monthly_cash_cost,
        $hours < 730 AS extrapolated
    FROM totals
)
SELECT
    *,
    format(
        CASE rule
            WHEN 'pdb' THEN 'PDB {}'
            WHEN 'several-pdbs' THEN 'Having {} under several PDBs'
            WHEN 'control-plane' THEN 'The control plane in {}'
            WHEN 'scale-down-disabled' THEN 'The scale-down-disabled annotation of node {}'
            WHEN 'node-do-not-disrupt' THEN 'The do-not-disrupt annotation of node {}'
            WHEN 'consolidation-disabled' THEN 'Never consolidating NodePool {}'
            WHEN 'when-empty-policy' THEN 'Removing only the empty nodes of NodePool {}'
            WHEN 'group-minimum' THEN 'The minimum size of {}'
            WHEN 'daemonset-requests' THEN 'Counting DaemonSets towards the utilization of {}'
            WHEN 'do-not-disrupt' THEN 'The do-not-disrupt annotation of {}'
            WHEN 'safe-to-evict' THEN 'The safe-to-evict annotation of {}'
            WHEN 'bare-pod' THEN 'The bare pod {}'
            WHEN 'custom-controller' THEN 'The custom controller of {}'
            WHEN 'kube-system-pod' THEN 'The lack of a PDB for {}'
            WHEN 'local-storage' THEN 'The local storage of {}'
            WHEN 'no-room' THEN 'Lack of room elsewhere for the pods of {}'
            WHEN 'waiting' THEN 'The wait before scaling down {}'
            ELSE 'Something that the data does not show in {}'
        END,
        blocker
    )
    || format(' kept {:,} under-used node{} for {:,.1f} node-hours', nodes, if(nodes = 1, '', 's'), node_hours)
    || CASE
        WHEN monthly_cost IS NULL OR contains(price_source, 'assumed') THEN ''
        ELSE format(', and costs up to {:,.2f} {} a month', monthly_cost, currency)
            || if(abs(cost - cash_cost) > 1e-9, format(', of which {:,.2f} is cash beyond the commitment', monthly_cash_cost), '')
            || if(extrapolated, format(' (extrapolated from {})', $span::VARCHAR), '')
    END
    || '.' AS explanation
FROM monthly
ORDER BY cost DESC NULLS LAST, node_hours DESC, rule, blocker
