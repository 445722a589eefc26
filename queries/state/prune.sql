-- Delete the runs that ended before a time, and the series that have none left.
DELETE FROM _store.state_runs WHERE last_ms < $before_ms;
DELETE FROM _store.state_series WHERE series_id NOT IN (SELECT series_id FROM _store.state_runs);
