-- Write `usage_samples` into $folder, in slices of about $slice_rows rows that lie together on
-- disk: some whole days, or a part of one day.
CREATE OR REPLACE TEMP TABLE usage_slices AS
WITH blocks AS (
    SELECT minute // 1440 AS day, series_id // 64 AS block, count(*) AS samples
    FROM usage_samples
    GROUP BY ALL
),
placed AS (
    SELECT
        *,
        sum(samples) OVER (PARTITION BY day) AS in_day,
        sum(samples) OVER (ORDER BY day) - in_day AS before_day,
        sum(samples) OVER (PARTITION BY day ORDER BY block) - samples AS before_block
    FROM blocks
)
SELECT day, block, dense_rank() OVER (
    ORDER BY before_day // $slice_rows, if(in_day > $slice_rows, day, -1), before_block // $slice_rows
) AS slice
FROM placed;

COPY (
    SELECT usage_samples.*, slice
    FROM usage_samples
    JOIN usage_slices ON day = minute // 1440 AND block = series_id // 64
) TO $folder (FORMAT parquet, PARTITION_BY (slice), PARQUET_VERSION v2);

DROP TABLE usage_slices;
