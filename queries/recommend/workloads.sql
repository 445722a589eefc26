-- One row per workload that has samples or pods, with the span of its samples.
SELECT namespace, workload_kind, workload, min(first_us) AS first_us, max(last_us) AS last_us
FROM (
    SELECT namespace, workload_kind, workload, first_us, last_us FROM _store.series
    UNION ALL SELECT namespace, workload_kind, workload, NULL, NULL FROM pods
)
WHERE workload IS NOT NULL
GROUP BY ALL
ORDER BY ALL;
