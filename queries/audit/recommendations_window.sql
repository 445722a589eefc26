-- One row: whether there are recommendations, and whether their history reaches the window's end.
WITH latest AS (SELECT max(run_id) AS run_id FROM history.recommendations)
SELECT
    EXISTS (FROM recommendations) AS found,
    coalesce(run_id = $run_id OR window_end >= $end, false) AS up_to_date
FROM latest
LEFT JOIN runs USING (run_id)
