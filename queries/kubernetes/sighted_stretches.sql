-- One row per sighting of a pod or a node, with the time for which it holds.
CREATE OR REPLACE TEMP TABLE sighted_stretches AS
WITH sightings AS (
    SELECT DISTINCT ON (kind, namespace, name, first_seen)
        kind, namespace, name, first_seen, last_seen, facts,
        unnest(from_json(facts, '{
            "uid": "VARCHAR", "node": "VARCHAR", "finished": "BOOLEAN",
            "began_at": "TIMESTAMPTZ", "ends_at": "TIMESTAMPTZ"
        }'))
    FROM _store.sightings
    WHERE kind IN ('Pod', 'Node')
    ORDER BY rowid DESC
),
instants AS (
    SELECT kind, seen_at, min(since) AS since, bool_or(after_gap) AS after_gap
    FROM _store.listings
    GROUP BY ALL
),
whole AS (SELECT kind, seen_at FROM _store.listings WHERE scope = ''),
-- The listings just before and after, of those that would have shown it.
flanked AS (
    SELECT
        own.*,
        greatest(whole_before.seen_at, scoped_before.seen_at) AS listed_before,
        least(whole_after.seen_at, scoped_after.seen_at) AS listed_after
    FROM sightings AS own
    ASOF LEFT JOIN whole AS whole_before
        ON own.kind = whole_before.kind AND own.first_seen > whole_before.seen_at
    ASOF LEFT JOIN whole AS whole_after
        ON own.kind = whole_after.kind AND own.last_seen < whole_after.seen_at
    ASOF LEFT JOIN _store.listings AS scoped_before
        ON own.kind = scoped_before.kind AND own.namespace = scoped_before.scope
        AND own.first_seen > scoped_before.seen_at
    ASOF LEFT JOIN _store.listings AS scoped_after
        ON own.kind = scoped_after.kind AND own.namespace = scoped_after.scope
        AND own.last_seen < scoped_after.seen_at
),
watched AS (
    SELECT
        own.*,
        _store.close_together(listed_before, first_seen) AND NOT opening.after_gap AS watched_before,
        _store.close_together(last_seen, listed_after) AND NOT sequel.after_gap AS watched_after,
        CASE
            WHEN watched_before THEN listed_before
            WHEN listed_before >= opening.since THEN first_seen
            ELSE opening.since
        END AS watched_from,
        if(watched_after, listed_after, least(closing.since + INTERVAL 1 MINUTE, listed_after)) AS watched_until,
        watched_before
            AND lag(last_seen) OVER by_time IS NOT DISTINCT FROM listed_before
            AND lag(uid) OVER by_time IS NOT DISTINCT FROM uid AS seen_before,
        seen_before AND lag(node) OVER by_time IS NOT DISTINCT FROM node AS stayed
    FROM flanked AS own
    JOIN instants AS opening ON (own.kind, own.first_seen) = (opening.kind, opening.seen_at)
    JOIN instants AS closing ON (own.kind, own.last_seen) = (closing.kind, closing.seen_at)
    LEFT JOIN instants AS sequel ON (own.kind, own.listed_after) = (sequel.kind, sequel.seen_at)
    WINDOW by_time AS (PARTITION BY own.kind, namespace, name ORDER BY first_seen)
),
-- An object's own times are used where they fall in the watched time, and the listing's elsewhere.
begun AS (
    SELECT
        *,
        coalesce(NOT stayed AND began_at > watched_from AND began_at <= first_seen, false) AS start_known,
        CASE WHEN finished THEN CASE
            WHEN ends_at > watched_from AND ends_at <= first_seen THEN ends_at
            WHEN watched_before THEN first_seen
            ELSE watched_from
        END END AS finish_time,
        least(finish_time, CASE
            WHEN start_known THEN began_at
            WHEN watched_before THEN first_seen
            ELSE watched_from
        END) AS start_time
    FROM watched
)
SELECT
    kind,
    namespace,
    name,
    uid,
    facts,
    start_time,
    least(
        finish_time,
        watched_until,
        lead(start_time) OVER by_time,
        -- A pod that was being deleted, and is then gone, went by its deadline.
        if(
            watched_after AND ends_at > last_seen AND NOT coalesce(lead(seen_before) OVER by_time, false),
            ends_at,
            NULL
        )
    ) AS end_time,
    NOT (watched_before OR start_known) AS start_clipped,
    NOT (watched_after OR finish_time IS NOT NULL) AS end_clipped
FROM begun
WINDOW by_time AS (PARTITION BY kind, namespace, name ORDER BY first_seen);
