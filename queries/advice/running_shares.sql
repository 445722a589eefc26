-- One row per container_id whose workload was scaled to zero since $start_us: the share of that time in which it ran.
-- Time in which no pod at all is known is a gap, and counts for neither.
WITH spans AS (
    SELECT namespace, workload_kind, workload, epoch_us(start_time) AS from_us, coalesce(epoch_us(end_time), $end_us) AS to_us
    FROM pods
    UNION ALL SELECT namespace, workload_kind, workload, first_us, last_us + step_us
    FROM _store.series ANTI JOIN pods USING (namespace, pod)  -- A series spans the absences of a name that returns.
    -- With no name: the pods of all workloads together.
    UNION ALL SELECT NULL, NULL, NULL, epoch_us(start_time), coalesce(epoch_us(end_time), $end_us) FROM pods
    UNION ALL SELECT NULL, NULL, NULL, $start_us, $start_us
),
absences AS MATERIALIZED (
    SELECT
        namespace, workload_kind, workload,
        greatest(min(from_us) OVER so_far, $start_us) AS first_us,
        greatest(max(to_us) OVER so_far, $start_us) AS gone_us,
        lead(from_us, 1, $end_us) OVER so_far AS back_us
    FROM spans
    WHERE from_us < $end_us
    WINDOW so_far AS (PARTITION BY namespace, workload_kind, workload ORDER BY from_us, to_us ROWS UNBOUNDED PRECEDING)
    QUALIFY gone_us < back_us
),
watched AS (
    SELECT
        own.namespace, own.workload_kind, own.workload, own.first_us, own.gone_us,
        own.back_us - own.gone_us AS absent_us,
        coalesce(sum(least(own.back_us, gap.back_us) - greatest(own.gone_us, gap.gone_us)) FILTER (gap.gone_us IS NOT NULL), 0) AS gap_us
    FROM absences AS own
    LEFT JOIN (FROM absences WHERE namespace IS NULL) AS gap ON gap.gone_us < own.back_us AND own.gone_us < gap.back_us
    GROUP BY own.namespace, own.workload_kind, own.workload, own.first_us, own.gone_us, own.back_us
)
SELECT container_id, share
FROM (
    SELECT namespace, workload_kind, workload, 1 - sum(absent_us - gap_us) / nullif($end_us - min(first_us) - sum(gap_us), 0) AS share
    FROM watched
    GROUP BY ALL
)
JOIN (SELECT DISTINCT container_id, namespace, workload_kind, workload FROM advice_members) USING (namespace, workload_kind, workload)
WHERE share > 0 AND share < 1;
