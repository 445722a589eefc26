-- One row per scenario, in order: its row of `replays`, with a column for each setting that was varied.
SELECT cluster, varied.* EXCLUDE (place), replays.* EXCLUDE (cluster, scenario)
FROM replays
JOIN varied_settings AS varied ON replays.scenario = varied.scenario
ORDER BY place
