-- One row per scenario that the run replayed: the baseline, and then by cost.
SELECT * FROM history.replays WHERE run_id = $run_id ORDER BY is_baseline DESC, cost, churn, scenario
