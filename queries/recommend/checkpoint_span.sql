-- One row: the times of the first and last sample in the imported checkpoints.
SELECT least(min(first_time), min(last_time)) AS start_time, max(last_time) AS last_time
FROM (
    SELECT
        try_cast(manifest ->> '$.status.firstSampleStart' AS TIMESTAMPTZ) AS first_time,
        try_cast(manifest ->> '$.status.lastSampleStart' AS TIMESTAMPTZ) AS last_time
    FROM manifests
    WHERE kind = 'VerticalPodAutoscalerCheckpoint' AND source = 'import'
);
