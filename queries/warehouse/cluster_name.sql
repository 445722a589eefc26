-- One row: the cluster's name, or NULL while the database is free to take one.
SELECT coalesce(cluster, (
    SELECT 'default'
    WHERE EXISTS (FROM _store.series) OR EXISTS (FROM _store.pods) OR EXISTS (FROM _store.nodes)
)) AS name
FROM _store.database;
