-- Give each new container of the table named $rows a series, and note the workloads that it states.
CREATE OR REPLACE TEMP TABLE named_series AS
SELECT
    namespace::VARCHAR AS namespace,
    pod::VARCHAR AS pod,
    container::VARCHAR AS container,
    max(workload_kind)::VARCHAR AS workload_kind,
    max(workload)::VARCHAR AS workload,
    count(*) AS samples
FROM query_table($rows)
GROUP BY ALL;

INSERT INTO _store.series (series_id, namespace, pod, container)
SELECT
    (SELECT coalesce(max(series_id), -1) FROM _store.series)
        + row_number() OVER (ORDER BY namespace, pod, container),
    namespace, pod, container
FROM named_series
ANTI JOIN _store.series USING (namespace, pod, container);

UPDATE _store.series
SET workload_kind = named.workload_kind, workload = named.workload, workload_stated = true
FROM (SELECT DISTINCT ON (namespace, pod) * FROM named_series WHERE workload IS NOT NULL) AS named
WHERE (series.namespace, series.pod) = (named.namespace, named.pod);
