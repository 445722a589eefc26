-- One row per explained recommendation.
SELECT * FROM history.explanations WHERE run_id = $run_id;
