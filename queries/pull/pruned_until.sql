-- One row: the end of the last hour whose samples were pruned; NULL if there is none.
SELECT max(hour) + INTERVAL 1 HOUR AS end_time FROM _store.usage_hours;
