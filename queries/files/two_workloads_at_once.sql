-- At most one row: two stretches of `imported_rows` that put one pod under different workloads.
-- A name may pass to another workload once the first pod has ended, or with another uid.
WITH claims AS (SELECT *, workload_kind || '/' || workload AS claim FROM imported_rows),
doubted AS (FROM claims QUALIFY count(DISTINCT claim) OVER (PARTITION BY namespace, pod) > 1)
SELECT
    namespace || '/' || pod AS pod,
    earlier.claim AS earlier_claim, earlier._file AS earlier_file, earlier._row AS earlier_row,
    later.claim AS later_claim, later._file AS later_file, later._row AS later_row
FROM doubted AS earlier
JOIN doubted AS later USING (namespace, pod)
WHERE earlier.claim <> later.claim
    AND (earlier._file, earlier._row) < (later._file, later._row)
    AND coalesce(earlier.uid = later.uid, true)
    AND earlier.start_time < coalesce(later.end_time, 'infinity')
    AND later.start_time < coalesce(earlier.end_time, 'infinity')
ORDER BY later._file, later._row, earlier._file, earlier._row
LIMIT 1;
