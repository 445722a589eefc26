-- One row per workload, with its team.
SELECT namespace, workload_kind, workload, team FROM workload_teams
