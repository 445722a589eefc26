-- TEMP advice_members: one row per long-running container of a pod in the window, with its workload's container_id.
CREATE OR REPLACE TEMP TABLE advice_members AS
WITH seen AS (
    SELECT namespace, pod, container, series_id, first_us, last_us + step_us AS end_us
    FROM _store.series
    UNION ALL BY NAME
    SELECT namespace, pod, container, epoch_us(start_time) AS first_us, coalesce(epoch_us(end_time), $end_us) AS end_us
    FROM containers
    UNION ALL BY NAME
    SELECT namespace, pod, container, epoch_us(timestamp) AS first_us, first_us + 1 AS end_us FROM ooms
),
members AS (
    SELECT namespace, pod, container, max(series_id) AS series_id, least(max(end_us), $end_us) AS last_seen_us
    FROM seen
    ANTI JOIN (FROM containers WHERE role = 'init') USING (namespace, pod, container)
    WHERE first_us < $end_us AND end_us > $start_us
    GROUP BY namespace, pod, container
),
known AS (
    SELECT namespace, pod, arg_max({kind: workload_kind, name: workload}, (sampled, start_time)) AS top
    FROM (
        SELECT namespace, pod, workload_kind, workload, false AS sampled, start_time FROM pods
        UNION ALL BY NAME
        SELECT namespace, pod, workload_kind, workload, true AS sampled FROM _store.series
    )
    GROUP BY ALL
),
unowned AS (SELECT DISTINCT namespace, pod FROM members ANTI JOIN known USING (namespace, pod)),
owned AS (FROM known UNION ALL FROM borrowed_workloads('unowned', 'known'))
SELECT
    (dense_rank() OVER (ORDER BY namespace, top.name, top.kind, container) - 1)::INTEGER AS container_id,
    top.kind AS workload_kind,
    top.name AS workload,
    members.*
FROM members
JOIN owned USING (namespace, pod);
