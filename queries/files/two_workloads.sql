-- At most one row: two rows of `imported_rows` that put one pod under different workloads.
WITH claims AS (
    SELECT namespace, pod, workload_kind || '/' || workload AS claim, _file, _row
    FROM (
        SELECT namespace, pod, workload_kind, workload, _file, min(_row) AS _row
        FROM imported_rows
        GROUP BY ALL
    )
)
SELECT
    namespace || '/' || pod AS pod,
    earlier.claim AS earlier_claim, earlier._file AS earlier_file, earlier._row AS earlier_row,
    later.claim AS later_claim, later._file AS later_file, later._row AS later_row
FROM claims AS later
JOIN (SELECT DISTINCT ON (namespace, pod) * FROM claims ORDER BY _file, _row) AS earlier USING (namespace, pod)
WHERE earlier.claim <> later.claim
ORDER BY later._file, later._row
LIMIT 1;
