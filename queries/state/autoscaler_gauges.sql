-- One row per stretch of an autoscaler's gauge with one value.
INSERT INTO autoscaler_gauges BY NAME
SELECT cluster, name AS metric, part AS labels, start_time, end_time, amounts['gauge'] AS value
FROM state_objects
WHERE kind = 'gauge' AND amounts['gauge'] IS NOT NULL;
