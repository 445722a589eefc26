-- One row per stretch of `containers`, or part of a series' span that they leave out. A NULL request is unknown.
-- An init container is there only while it has samples.
CREATE OR REPLACE TEMP TABLE ledger_containers AS
WITH recorded AS (
    SELECT
        namespace, pod, container, role = 'init' AS is_init,
        epoch_us(start_time) AS start_us,
        coalesce(epoch_us(end_time), $end_us) AS end_us,
        if(source = 'usage', cpu_request_cores, coalesce(cpu_request_cores, 0)) AS cpu,
        if(source = 'usage', memory_request_bytes, coalesce(memory_request_bytes, 0)) / 2 ** 30 AS memory
    FROM containers
    WHERE start_us < $end_us AND end_us > $start_us
),
holes AS (
    SELECT
        namespace, pod, container, false AS is_init,
        lag(end_us, 1, $start_us) OVER (PARTITION BY namespace, pod, container ORDER BY start_us) AS hole_start,
        start_us AS hole_end
    FROM (
        SELECT namespace, pod, container, start_us, end_us FROM recorded
        UNION ALL
        SELECT namespace, pod, container, $end_us, $end_us FROM _store.series
    )
),
stretches AS (
    SELECT *, false AS is_hole FROM recorded
    UNION ALL BY NAME
    SELECT * RENAME (hole_start AS start_us, hole_end AS end_us), true AS is_hole
    FROM holes
    WHERE hole_start < hole_end
),
clipped AS (
    SELECT
        stretches.* REPLACE (
            greatest(start_us, $start_us, if(is_hole OR is_init, first_us, NULL)) AS start_us,
            least(end_us, $end_us, if(is_hole OR is_init, last_us + step_us, NULL)) AS end_us
        ),
        if(first_us IS NULL, NULL, series_id) AS series_id,
        step_us, workload_kind, workload
    FROM stretches
    LEFT JOIN _store.series USING (namespace, pod, container)
    WHERE first_us IS NOT NULL OR NOT (is_hole OR is_init)
)
SELECT row_number() OVER (ORDER BY namespace, pod, container, start_us) AS container_id, *
FROM clipped
WHERE start_us < end_us;
