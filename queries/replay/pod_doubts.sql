-- One row: the window's pods that are left out, or of which something is unknown.
SELECT
    count(DISTINCT pod_id) FILTER (NOT set_aside) AS pods,
    count(DISTINCT pod_id) FILTER (set_aside) AS set_aside,
    count(DISTINCT pod_id) FILTER (unsized AND NOT set_aside) AS unsized,
    coalesce(bool_and(sizeless) FILTER (NOT set_aside), false) AS all_sizeless,
    coalesce(list_sort(list(DISTINCT namespace || '/' || name) FILTER (unsized AND NOT set_aside)), []) AS unsized_workloads,
    count(DISTINCT pod_id) FILTER (node NOT IN (SELECT node FROM known_nodes) AND node IS NOT NULL) AS on_unknown_nodes,
    (SELECT count(DISTINCT node) FROM node_facts WHERE set_aside IS NOT NULL) AS set_aside_nodes
FROM replay_pods
WHERE in_window
