-- One row: the staged samples' first minute, and the end of their last day.
SELECT min(minute) AS first_minute, (max(minute) // 1440 + 1) * 1440 AS end_minute
FROM staged_samples;
