-- Give each container of the table named $containers a series, unless it has one.
INSERT INTO _store.series (series_id, namespace, pod, container)
SELECT
    (SELECT coalesce(max(series_id), -1) FROM _store.series)
        + row_number() OVER (ORDER BY namespace, pod, container),
    namespace, pod, container
FROM query_table($containers)
ANTI JOIN _store.series USING (namespace, pod, container);
