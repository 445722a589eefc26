-- One row: the ways in which workloads got their teams.
SELECT list(DISTINCT team_source) AS sources FROM workload_teams;
