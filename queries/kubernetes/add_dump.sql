-- One sighting per row of `new_sightings`, added to dump $dump, all of which moves to $seen_at.
DELETE FROM _store.sightings
WHERE dump = $dump AND (kind, namespace, name) IN (SELECT kind, namespace, name FROM new_sightings);

UPDATE _store.sightings SET first_seen = $seen_at, last_seen = $seen_at WHERE dump = $dump;

INSERT INTO _store.sightings BY NAME
SELECT *, $seen_at AS first_seen, $seen_at AS last_seen, $dump AS dump FROM new_sightings;

DELETE FROM _store.listings WHERE dump = $dump;

INSERT INTO _store.listings (kind, scope, seen_at, since, after_gap, dump)
SELECT DISTINCT kind, namespace, first_seen, first_seen, false, dump
FROM _store.sightings
WHERE dump = $dump;
