-- One row per team, with its totals over the window, the largest first.
SELECT
    team,
    is_team,
    sum(allocated) FILTER (resource = 'cpu') AS cpu,
    sum(idle) FILTER (resource = 'cpu' AND measured) AS idle_cpu,
    sum(allocated) FILTER (resource = 'memory') AS memory,
    sum(idle) FILTER (resource = 'memory' AND measured) AS idle_memory,
    sum(cost) AS own_cost,
    sum(idle_cost) AS idle_cost,
    if(is_team, sum(total_cost), NULL) AS total_cost
FROM (SELECT *, used + idle > 0 OR requested = 0 AS measured FROM team_costs)
GROUP BY team, is_team
ORDER BY is_team DESC, own_cost DESC NULLS LAST, cpu DESC NULLS LAST, team;
