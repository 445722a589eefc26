-- One row per namespace, with the labels and annotations of its last scrape.
INSERT INTO namespaces BY NAME
WITH latest AS (
    FROM _store.state_runs
    JOIN _store.state_series USING (series_id)
    WHERE kind = 'namespace'
    QUALIFY last_ms + 0.9 * coalesce(nullif(last_step_ms, 0), 60000)
        > max(last_ms) OVER (PARTITION BY name, fact)
)
SELECT
    _store.cluster_name() AS cluster,
    name AS namespace,
    merged_objects(list(detail ORDER BY first_ms, detail) FILTER (fact = 'labels' AND detail <> ''))
        AS labels,
    merged_objects(list(detail ORDER BY first_ms, detail) FILTER (fact = 'annotations' AND detail <> ''))
        AS annotations
FROM latest
GROUP BY name
ORDER BY name;
