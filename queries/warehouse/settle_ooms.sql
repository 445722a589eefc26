-- Rebuild `ooms`. Two sources date the same kill up to a scrape apart, so only the better is kept.
DELETE FROM ooms;
INSERT INTO ooms BY NAME
WITH ranked AS (
    SELECT *, list_position(['kubernetes', 'prometheus', 'import'], source) AS place FROM _store.ooms
)
SELECT _store.cluster_name() AS cluster, * EXCLUDE (place)
FROM ranked AS own
WHERE NOT EXISTS (
    FROM ranked AS better
    WHERE (better.namespace, better.pod, better.container) = (own.namespace, own.pod, own.container)
        AND better.place < own.place
        AND abs(epoch(better.timestamp) - epoch(own.timestamp)) <= 60
)
ORDER BY timestamp, namespace, pod, container;
