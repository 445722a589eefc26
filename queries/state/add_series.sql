-- Store those of `new_state_series` that are not known yet.
INSERT INTO _store.state_series BY NAME
FROM new_state_series ANTI JOIN _store.state_series USING (series_id);
