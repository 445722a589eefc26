-- One row: where the latest listing's minute starts; failing that, the last minute of history.
SELECT coalesce(
    (SELECT max(since) FROM _store.listings),
    greatest(
        (SELECT make_timestamptz(max(last_us)) FROM _store.series),
        (SELECT max(timestamp) FROM node_usage),
        (SELECT max(coalesce(end_time - INTERVAL 1 MINUTE, start_time)) FROM _store.nodes),
        (SELECT max(coalesce(end_time - INTERVAL 1 MINUTE, start_time)) FROM _store.pods)
    )
) AS start_time;
