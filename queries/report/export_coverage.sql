-- One row per row of `coverage`.
SELECT * FROM coverage ORDER BY signal, start_time;
