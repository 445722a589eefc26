-- One row: whether there are recommendations, and whether they were computed for this window.
WITH latest AS (SELECT max(run_id) AS run_id FROM history.recommendations)
SELECT
    EXISTS (FROM recommendations) AS found,
    coalesce(run_id = $run_id OR (window_start = $start AND window_end = $end), false) AS same_window
FROM latest
LEFT JOIN runs USING (run_id)
