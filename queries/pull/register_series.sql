-- One row per container of `new_series`, with its id. Those not seen before are given one.
INSERT INTO _store.series (series_id, namespace, pod, container)
SELECT
    (SELECT coalesce(max(series_id), -1) FROM _store.series)
        + row_number() OVER (ORDER BY namespace, pod, container),
    namespace, pod, container
FROM new_series
ANTI JOIN _store.series USING (namespace, pod, container);

SELECT series_id, namespace, pod, container
FROM _store.series
SEMI JOIN new_series USING (namespace, pod, container);
