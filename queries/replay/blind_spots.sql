-- TEMP replay_blind_spots: one row per instant at which sight of a pod or node was lost, with when the cluster was next seen.
CREATE OR REPLACE TEMP TABLE replay_blind_spots AS
WITH stretches AS (
    SELECT start_time, end_time, start_clipped, end_clipped FROM pods
    UNION ALL SELECT start_time, end_time, start_clipped, end_clipped FROM nodes
),
watched AS (
    SELECT start_time, end_time FROM coverage WHERE signal = 'state' AND status IN ('complete', 'recent')
),
losses AS (
    SELECT DISTINCT end_time AS lost_at
    FROM stretches AS lost
    WHERE end_clipped AND NOT EXISTS (
        FROM watched WHERE lost.end_time >= start_time AND lost.end_time + INTERVAL 1 MINUTE < end_time
    )
),
-- A start may be a creation time from within the gap, but an end was seen.
sightings AS (
    SELECT start_time AS seen_at FROM stretches WHERE start_clipped
    UNION SELECT start_time FROM watched
    UNION SELECT end_time - INTERVAL 1 MINUTE FROM stretches WHERE end_time IS NOT NULL
)
SELECT lost_at, seen_at FROM losses ASOF LEFT JOIN sightings ON lost_at <= seen_at;
