-- One row: all that makes the window's ledger less than whole. Lists are sorted, and NULL if empty.
WITH node_totals AS (
    SELECT
        node,
        count(node_hours) = 0 AS missing,
        bool_or(unallocated < 0) AS overcommitted,
        sum(requested) FILTER (resource <> 'gpu') > 0 AND sum(used + idle) = 0 AS unsampled
    FROM ledger_rows
    WHERE node IS NOT NULL
    GROUP BY node
),
hour_totals AS (
    SELECT hour, sum(pod_hours) AS pod_hours FROM ledger_rows WHERE node_hours > 0 GROUP BY hour
),
off_node AS (
    SELECT pods.node, least(pods.end_us, $end_us) - greatest(pods.start_us, $start_us) AS span_us
    FROM ledger_pods AS pods
    SEMI JOIN nodes USING (node)
    WHERE span_us > 0 AND pods.node NOT IN (SELECT node FROM node_facts WHERE set_aside IS NOT NULL)
    UNION ALL
    SELECT node, start_us - end_us FROM ledger_stays SEMI JOIN nodes USING (node)
),
workload_doubts AS (
    SELECT
        namespace || '/' || workload AS name,
        bool_or(overstated) AS overstated,
        bool_or(request_unknown AND requests_known) AS request_unknown,
        bool_or(role = $pooled) AS pooled
    FROM ledger_cells
    JOIN ledger_slices USING (slice_id)
    JOIN ledger_resources USING (resource)
    WHERE overstated OR request_unknown OR role = $pooled
    GROUP BY ALL
    UNION ALL
    SELECT DISTINCT namespace || '/' || workload, false, true, false
    FROM ledger_slices
    WHERE NOT loose AND cpu + memory IS NULL AND (SELECT bool_and(requests_known) FROM ledger_resources)
)
SELECT
    EXISTS (FROM node_facts) AS has_nodes,
    (SELECT bool_and(placement_known) FROM ledger_resources) AS placement_known,
    (SELECT list(resource ORDER BY position) FROM ledger_resources WHERE NOT requests_known) AS unknown_requests,
    (SELECT list(node ORDER BY node) FROM node_totals WHERE missing) AS missing_nodes,
    (SELECT list(node ORDER BY node) FROM node_totals WHERE overcommitted) AS overcommitted_nodes,
    (SELECT list(node ORDER BY node) FROM node_totals WHERE unsampled) AS unsampled_nodes,
    (SELECT list(DISTINCT node ORDER BY node) FROM ledger_places WHERE size_incomplete) AS unsized_nodes,
    -- Starts and ends of nodes and pods come from different scrapes, so minutes apart is normal.
    (SELECT list(node ORDER BY node) FROM (
        SELECT node FROM off_node GROUP BY node
        HAVING sum(span_us) > 300000000 * count(*) FILTER (span_us > 0)
    )) AS outlived_nodes,
    (SELECT list(DISTINCT name ORDER BY name) FROM workload_doubts WHERE overstated) AS overstated_workloads,
    (SELECT list(DISTINCT name ORDER BY name) FROM workload_doubts WHERE request_unknown) AS requestless_workloads,
    (SELECT list(DISTINCT name ORDER BY name) FROM workload_doubts WHERE pooled) AS pooled_workloads,
    (SELECT list(DISTINCT namespace || '/' || workload ORDER BY namespace || '/' || workload) FROM ledger_charges WHERE nodeless AND requested + used > 0) AS nodeless_workloads,
    (SELECT list(namespace || '/' || workload ORDER BY pod_hours DESC) FROM unmet_demand WHERE pod_hours > pods / 12) AS waiting_workloads,
    (SELECT list(node ORDER BY node) FROM set_aside_nodes) AS set_aside_nodes,
    (SELECT count(*) FROM hour_totals WHERE pod_hours = 0) AS podless_hours,
    (SELECT sum(gap_hours) FROM ledger_hours) AS gap_hours,
    (SELECT min(start_us) FROM ledger_hours WHERE gap_hours > 0) AS first_gap_us;
