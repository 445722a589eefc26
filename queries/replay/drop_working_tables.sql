-- No rows: frees what reading a replay's inputs took.
DROP TABLE IF EXISTS replay_pods;
DROP TABLE IF EXISTS replay_blind_spots;
