-- One row per kind of object and fact that is stored.
SELECT
    kind,
    fact,
    bool_or(detail <> '') AS has_detail,
    bool_or(node <> '') AS has_node,
    count(DISTINCT series_id) FILTER (isnan(value)) AS impossible_series,
    min(concat_ws('/', nullif(namespace, ''), name)) FILTER (isnan(value)) AS impossible_example
FROM _store.state_runs
JOIN _store.state_series USING (series_id)
GROUP BY kind, fact
ORDER BY kind, fact;
