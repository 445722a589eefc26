-- One row per part of a record that no better record of the same thing covers.
-- `records` has the columns record_id, thing, source, start_time and end_time.
-- Prometheus saw every minute, so it is best. Within a source, the later start holds.
CREATE MACRO _store.uncovered_parts(records) AS TABLE
WITH ranked AS (
    SELECT
        record_id,
        thing,
        start_time,
        coalesce(end_time, 'infinity') AS end_time,
        row_number() OVER (
            PARTITION BY thing
            ORDER BY
                list_position(['prometheus', 'import', 'kubernetes', 'usage'], source),
                start_time DESC, end_time DESC NULLS FIRST, record_id
        ) AS place
    FROM query_table(records)
),
covers AS (
    SELECT own.record_id, better.start_time, better.end_time
    FROM ranked AS own
    JOIN ranked AS better
        ON own.thing = better.thing AND better.place < own.place
        AND better.start_time < own.end_time AND own.start_time < better.end_time
    UNION ALL SELECT record_id, '-infinity'::TIMESTAMPTZ, start_time FROM ranked
    UNION ALL SELECT record_id, end_time, 'infinity'::TIMESTAMPTZ FROM ranked
),
gaps AS (
    SELECT
        record_id,
        max(end_time) OVER (
            PARTITION BY record_id ORDER BY start_time, end_time
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS part_start,
        start_time AS part_end
    FROM covers
)
SELECT record_id, part_start, nullif(part_end, 'infinity') AS part_end
FROM gaps
WHERE part_start < part_end;

-- The workload that a pod's name suggests, for when no source gives its owner. Generated suffixes
-- have no vowels: web-5d9c7b6f4d-x2x9k, backup-28333333-x2x9k, agent-x2x9k, db-0.
CREATE MACRO _store.guessed_workload(pod) AS CASE
    WHEN regexp_matches(pod, '.-\d{8,10}-[b-df-hj-np-tv-xz24-9]{5}$')
            AND regexp_matches(pod, '-(\d{8}|1\d{9})-[^-]*$')
        THEN {kind: 'CronJob', name: regexp_replace(pod, '-\d+-[^-]*$', '')}
    WHEN regexp_matches(pod, '.-[b-df-hj-np-tv-xz24-9]{6,10}-[b-df-hj-np-tv-xz24-9]{5}$')
        THEN {kind: 'Deployment', name: regexp_replace(pod, '-[^-]*-[^-]*$', '')}
    WHEN regexp_matches(pod, '.-[b-df-hj-np-tv-xz24-9]{5}$')
        THEN {kind: 'Unknown', name: regexp_replace(pod, '-[^-]*$', '')}
    WHEN regexp_matches(pod, '.-\d{1,4}$')
        THEN {kind: 'StatefulSet', name: regexp_replace(pod, '-\d+$', '')}
    ELSE {kind: 'Pod', name: pod}
END;

-- A JSON object with the keys that only `seen` has added. Its own values hold.
CREATE MACRO _store.filled_in(own, seen) AS
    CASE WHEN own IS NULL OR seen IS NULL THEN coalesce(own, seen) ELSE json_merge_patch(seen, own) END;
