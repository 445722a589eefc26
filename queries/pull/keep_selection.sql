-- One row: the selection that this database is pulled with. It is $asked until something is complete.
UPDATE _store.database SET pull_selection = $asked
WHERE pull_selection IS DISTINCT FROM $asked
    AND NOT EXISTS (FROM coverage WHERE status = 'complete');
SELECT coalesce(pull_selection, $asked) AS selection FROM _store.database;
