-- One row: the cluster's name, if it has one. Until there is history, $asked may replace it.
SELECT CASE
    WHEN EXISTS (FROM _store.series) OR EXISTS (FROM _store.pods) OR EXISTS (FROM _store.nodes)
        THEN coalesce(cluster, 'default')
    ELSE coalesce($asked, cluster)
END AS name
FROM _store.database;
