-- Replace the pieces that start in these minutes: one row per series and piece of `pulled_health`.
DELETE FROM _store.health
WHERE first_minute >= $first AND first_minute < $end
    AND series_id IN (SELECT series_id FROM pulled_health);

INSERT INTO _store.health
SELECT series_id, min(minute), max(rss), sum(periods), sum(throttled_periods), sum(oom_events)
FROM pulled_health
WHERE coalesce(rss, periods, throttled_periods, oom_events) IS NOT NULL
GROUP BY series_id, piece
ORDER BY series_id, piece;
