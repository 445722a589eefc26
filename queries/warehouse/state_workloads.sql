-- Give each series the workload that `named_series` states for its pod.
UPDATE _store.series
SET workload_kind = named.workload_kind, workload = named.workload, workload_stated = true
FROM (SELECT DISTINCT ON (namespace, pod) * FROM named_series WHERE workload IS NOT NULL) AS named
WHERE (series.namespace, series.pod) = (named.namespace, named.pod);
