-- One row per container of `new_series`, with its id.
SELECT series_id, namespace, pod, container
FROM _store.series
SEMI JOIN new_series USING (namespace, pod, container);
