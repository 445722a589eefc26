-- Store `merged_runs`.
INSERT INTO _store.state_runs BY NAME FROM merged_runs;
