-- Keep the hourly totals of all that is older than $before, a whole hour, and drop the rest of it.
CREATE OR REPLACE TEMP TABLE pruned_hours AS
SELECT fresh.* FROM _store.hourly_totals(0, $before_minute) AS fresh
LEFT JOIN _store.usage_hours AS kept USING (hour, namespace, workload_kind, workload, container)
WHERE fresh.samples >= coalesce(kept.samples, 0);
DELETE FROM _store.usage_hours
WHERE (hour, namespace, workload_kind, workload, container) IN (
    SELECT hour, namespace, workload_kind, workload, container FROM pruned_hours
);
INSERT INTO _store.usage_hours
SELECT * FROM pruned_hours ORDER BY namespace, workload_kind, workload, container, hour;

DELETE FROM _store.samples WHERE minute < $before_minute;
DELETE FROM _store.health WHERE first_minute < $before_minute;
DELETE FROM _store.series WHERE last_us < epoch_us($before::TIMESTAMPTZ);
UPDATE _store.series SET first_us = kept.first_us
FROM (
    SELECT series_id, min(minute::BIGINT * 60000000 + micros) AS first_us
    FROM _store.samples
    GROUP BY ALL
) AS kept
WHERE series.series_id = kept.series_id AND series.first_us <> kept.first_us;

DELETE FROM _store.ooms WHERE timestamp < $before;
DELETE FROM _store.containers WHERE end_time <= $before;
DELETE FROM _store.pods WHERE end_time <= $before;
DELETE FROM _store.nodes WHERE end_time <= $before;
DELETE FROM coverage WHERE end_time <= $before;
UPDATE _store.containers SET start_time = $before WHERE start_time < $before;
UPDATE _store.pods SET start_time = $before, start_clipped = true WHERE start_time < $before;
UPDATE _store.nodes SET start_time = $before, start_clipped = true WHERE start_time < $before;
UPDATE coverage SET start_time = $before WHERE start_time < $before;

DELETE FROM node_usage WHERE timestamp < $before;
DELETE FROM _store.listings WHERE seen_at < $before;
DELETE FROM _store.sightings WHERE last_seen < $before;
UPDATE _store.sightings
SET first_seen = (SELECT min(seen_at) FROM _store.listings WHERE listings.kind = sightings.kind)
WHERE first_seen < $before;
