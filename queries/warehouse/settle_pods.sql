-- Rebuild `pods`. What the API server showed of a pod fills in its pulled history.
CREATE OR REPLACE TEMP VIEW pod_records AS
SELECT rowid AS record_id, namespace || '/' || pod AS thing, * FROM _store.pods;

DELETE FROM pods;
INSERT INTO pods BY NAME
WITH seen AS (
    SELECT DISTINCT ON (namespace, pod) *
    FROM _store.pods
    WHERE source = 'kubernetes'
    ORDER BY start_time DESC
)
SELECT _store.cluster_name() AS cluster, record.* EXCLUDE (record_id, thing) REPLACE (
    part_start AS start_time,
    part_end AS end_time,
    if(record.workload_guessed AND NOT seen.workload_guessed, seen.workload_kind, record.workload_kind) AS workload_kind,
    if(record.workload_guessed AND NOT seen.workload_guessed, seen.workload, record.workload) AS workload,
    coalesce(record.workload_guessed AND seen.workload_guessed IS NOT false, false) AS workload_guessed,
    _store.filled_in(record.labels, seen.labels) AS labels,
    _store.filled_in(record.annotations, seen.annotations) AS annotations,
    _store.filled_in(record.constraints, seen.constraints) AS constraints,
    coalesce(record.tolerations, seen.tolerations) AS tolerations
)
FROM pod_records AS record
JOIN _store.uncovered_parts('pod_records') USING (record_id)
LEFT JOIN seen
    ON (record.namespace, record.pod) = (seen.namespace, seen.pod) AND record.source = 'prometheus'
    AND coalesce(record.uid = seen.uid, true)
ORDER BY record.namespace, record.pod, part_start;
