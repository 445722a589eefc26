-- One row: the dump that `new_sightings` belongs to, or the number of a new one.
-- They belong together if, kind by kind, they share no name or one holds all of the other unchanged.
WITH compared AS (
    SELECT
        old.dump,
        old.kind,
        any_value(old.first_seen) AS seen_at,
        max(old.latest_time) AS latest_time,
        count(*) AS held,
        (SELECT count(*) FROM new_sightings WHERE kind = old.kind) AS offered,
        count(new.name) AS shared,
        count(*) FILTER (
            old.facts::VARCHAR = new.facts AND old.latest_time IS NOT DISTINCT FROM new.latest_time
        ) AS unchanged
    FROM _store.sightings AS old
    LEFT JOIN new_sightings AS new
        ON (old.kind, old.namespace, old.name) = (new.kind, new.namespace, new.name)
    WHERE old.dump IS NOT NULL
    GROUP BY old.dump, old.kind
),
best AS (
    SELECT dump, max(seen_at) AS seen_at, max(latest_time) AS latest_time
    FROM compared
    GROUP BY dump
    HAVING bool_and(shared = 0 OR unchanged IN (held, offered))
    ORDER BY
        sum(unchanged) DESC,
        abs(epoch(max(compared.seen_at)) - epoch($latest_inside::TIMESTAMPTZ)),
        dump DESC
    LIMIT 1
)
SELECT
    coalesce(max(dump), (SELECT max(dump) + 1 FROM compared), 1) AS dump,
    max(seen_at) AS seen_at,
    max(latest_time) AS latest_time
FROM best;
