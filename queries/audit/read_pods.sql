-- TEMP read_pods: one row per pod whose spec was read, as it last was.
-- Of each workload, the newest that the API server showed lends its spec to the unread ones.
CREATE OR REPLACE TEMP VIEW read_pods AS
SELECT
    *,
    source = 'kubernetes' AND 1 = row_number() OVER (
        PARTITION BY namespace, workload_kind, workload, source ORDER BY start_time DESC, pod
    ) AS lends
FROM (
    SELECT DISTINCT ON (namespace, pod) *
    FROM _store.pods
    WHERE source <> 'prometheus' AND constraints IS NOT NULL
    ORDER BY start_time DESC
);
