-- For each of `touched_series`: its span and step, and the container stretches that its samples imply.
CREATE OR REPLACE TEMP TABLE sample_runs AS
WITH timed AS (
    SELECT series_id, minute::BIGINT * 60000000 + micros AS time_us, cpu_request_cores, memory_request_bytes
    FROM _store.samples
    -- Pulled rows are a minute apart and state no request; `pull` notes their span itself.
    WHERE origin <> 0 AND series_id IN (FROM touched_series)
),
stepped AS (
    SELECT
        *,
        time_us - lag(time_us) OVER by_time AS step_us,
        step_us IS NULL
            OR cpu_request_cores IS DISTINCT FROM lag(cpu_request_cores) OVER by_time
            OR memory_request_bytes IS DISTINCT FROM lag(memory_request_bytes) OVER by_time AS resized
    FROM timed
    WINDOW by_time AS (PARTITION BY series_id ORDER BY time_us)
)
SELECT
    series_id,
    step_us,
    count(*) AS samples,
    min(time_us) AS first_us,
    max(time_us) AS last_us,
    list({time_us: time_us, cpu: cpu_request_cores, memory: memory_request_bytes}) FILTER (resized) AS sizes
FROM stepped
GROUP BY ALL;

-- The median, from each step's count: the mean of the two middle steps.
UPDATE _store.series
SET first_us = least(series.first_us, measured.first_us),
    last_us = greatest(series.last_us, measured.last_us),
    step_us = if(pulled, 60000000, measured.step_us)
FROM (
    SELECT
        series_id,
        min(first_us) AS first_us,
        max(last_us) AS last_us,
        coalesce(
            (min(step_us) FILTER (2 * reached >= steps) + min(step_us) FILTER (2 * reached > steps)) // 2,
            60000000
        ) AS step_us
    FROM (
        SELECT
            *,
            sum(samples) FILTER (step_us > 0) OVER (PARTITION BY series_id ORDER BY step_us) AS reached,
            sum(samples) FILTER (step_us > 0) OVER (PARTITION BY series_id) AS steps
        FROM sample_runs
    )
    GROUP BY series_id
) AS measured
WHERE series.series_id = measured.series_id;

DELETE FROM _store.containers
WHERE source = 'usage' AND (namespace, pod, container) IN (
    SELECT namespace, pod, container FROM _store.series SEMI JOIN touched_series USING (series_id)
);

INSERT INTO _store.containers BY NAME
SELECT * FROM (
    SELECT
        namespace,
        pod,
        container,
        make_timestamptz(size.time_us) AS start_time,
        make_timestamptz(coalesce(
            lead(size.time_us) OVER (PARTITION BY series_id ORDER BY size.time_us), last_us + step_us
        )) AS end_time,
        size.cpu AS cpu_request_cores,
        size.memory AS memory_request_bytes,
        'usage' AS source
    FROM (SELECT series_id, unnest(sizes) AS size FROM sample_runs)
    JOIN _store.series USING (series_id)
)
QUALIFY count(coalesce(cpu_request_cores, memory_request_bytes)) OVER (PARTITION BY namespace, pod, container) > 0;

DROP TABLE sample_runs;
