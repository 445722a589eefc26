-- One row per stored run that touches a span. They are taken out, to come back merged.
DELETE FROM _store.state_runs WHERE last_ms >= $first_ms AND first_ms <= $last_ms RETURNING *;
