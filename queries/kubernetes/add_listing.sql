-- One sighting per row of `new_sightings`, seen at $seen_at. An unchanged one lengthens the last.
UPDATE _store.sightings AS old
SET last_seen = $seen_at
FROM new_sightings AS new
WHERE (old.kind, old.namespace, old.name) = (new.kind, new.namespace, new.name)
    AND old.facts::VARCHAR = new.facts
    AND old.dump IS NULL
    AND NOT $after_gap
    AND _store.close_together(old.last_seen, $seen_at::TIMESTAMPTZ)
    AND old.last_seen = (
        SELECT max(seen_at)
        FROM _store.listings AS listing
        WHERE listing.kind = new.kind AND scope IN ('', new.namespace) AND seen_at < $seen_at
    );

INSERT INTO _store.sightings BY NAME
SELECT *, $seen_at AS first_seen, $seen_at AS last_seen
FROM new_sightings AS new
ANTI JOIN _store.sightings AS old
    ON (old.kind, old.namespace, old.name) = (new.kind, new.namespace, new.name)
    AND old.facts::VARCHAR = new.facts
    AND old.dump IS NULL
    AND $seen_at BETWEEN old.first_seen AND old.last_seen;

INSERT INTO _store.listings (kind, scope, seen_at, since, after_gap)
SELECT kind, scope, $seen_at, $since, $after_gap
FROM (
    SELECT DISTINCT kind, namespace AS scope FROM new_sightings WHERE NOT $whole
    UNION ALL
    SELECT unnest(['Pod', 'Node']), '' WHERE $whole
)
WHERE (kind, scope) NOT IN (
    SELECT kind, scope FROM _store.listings WHERE seen_at = $seen_at AND dump IS NULL
);
