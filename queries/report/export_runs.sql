-- One row per run, up to the published one.
SELECT * FROM runs WHERE run_id <= $run_id ORDER BY run_id;
