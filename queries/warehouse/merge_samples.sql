-- Rewrite the staged series up to the end of the last staged day, which keeps them in time order.
CREATE OR REPLACE TEMP TABLE touched_series AS SELECT DISTINCT series_id FROM staged_samples;

INSERT INTO staged_samples
SELECT * FROM _store.samples
WHERE minute >= $first_minute AND minute < $end_minute AND series_id IN (FROM touched_series);

DELETE FROM _store.samples
WHERE minute >= $first_minute AND minute < $end_minute AND series_id IN (FROM touched_series);

-- Prometheus already gives a row for the minute; a snapshot beside it would count twice.
DELETE FROM staged_samples
WHERE origin = 2
    AND (series_id, minute) IN (SELECT series_id, minute FROM staged_samples WHERE origin = 0);
-- So would an imported row, which merges into it instead.
UPDATE staged_samples SET micros = 0
WHERE origin = 1 AND micros <> 0
    AND (series_id, minute) IN (SELECT series_id, minute FROM staged_samples WHERE origin = 0);

-- Few rows share a time, so only those are grouped with all their columns.
INSERT INTO _store.samples
WITH repeated AS MATERIALIZED (
    SELECT series_id, minute, micros FROM staged_samples GROUP BY ALL HAVING count(*) > 1
)
FROM (
    FROM staged_samples ANTI JOIN repeated USING (series_id, minute, micros)
    UNION ALL
    SELECT
        series_id,
        minute,
        micros,
        coalesce(max(cpu_cores) FILTER (origin = 0), max(cpu_cores)),
        max(memory_pages),
        coalesce(max(memory_pages * 4096 + memory_remainder) % 4096, 0)::SMALLINT,
        max(cpu_request_cores),
        max(memory_request_bytes),
        min(origin)
    FROM staged_samples SEMI JOIN repeated USING (series_id, minute, micros)
    GROUP BY series_id, minute, micros
)
ORDER BY minute // 1440, series_id, minute, micros;

DROP TABLE staged_samples;
