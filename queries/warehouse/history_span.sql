-- One row: where stored history starts, the time of its last row, where that row stops holding,
-- and whether some stretch has no end.
WITH stretches AS (
    SELECT start_time, end_time FROM pods
    UNION ALL SELECT start_time, end_time FROM nodes
    UNION ALL SELECT start_time, end_time FROM containers WHERE source <> 'usage'
),
spans (first_us, last_us, end_us) AS (
    SELECT first_us, last_us, last_us + step_us FROM _store.series
    UNION ALL
    SELECT
        epoch_us(start_time),
        coalesce(epoch_us(end_time) - 1, epoch_us(start_time)),
        coalesce(epoch_us(end_time), epoch_us(start_time) + 60000000)
    FROM stretches
    UNION ALL
    SELECT epoch_us(timestamp), epoch_us(timestamp), epoch_us(timestamp) + 1 FROM ooms
)
SELECT
    make_timestamptz(min(first_us)) AS start_time,
    make_timestamptz(max(last_us)) AS last_time,
    make_timestamptz(max(end_us)) AS end_time,
    EXISTS (FROM stretches WHERE end_time IS NULL) AS is_open
FROM spans;
