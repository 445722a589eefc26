-- One row per team, largest first, and then one per part that no team owns.
WITH measured AS (
    -- Where nothing was measured, no idle request was seen, which is not to say that there was none.
    SELECT * REPLACE (
        if(used > 0 OR idle > 0, idle, NULL) AS idle,
        if(used > 0 OR idle > 0, idle_cost, NULL) AS idle_cost
    )
    FROM history.team_costs
    WHERE run_id = $run_id
),
totals AS (
    SELECT
        team,
        is_team,
        sum(COLUMNS(['cost', 'idle_cost', 'unallocated_cost', 'shared_cost', 'total_cost'])),
        sum(allocated) FILTER (resource = 'cpu') AS cpu_allocated,
        sum(idle) FILTER (resource = 'cpu') AS cpu_idle,
        sum(allocated) FILTER (resource = 'memory') AS memory_allocated,
        sum(idle) FILTER (resource = 'memory') AS memory_idle,
        greatest(
            sum(unmeasured) FILTER (resource = 'cpu') / nullif(sum(requested) FILTER (resource = 'cpu'), 0),
            sum(unmeasured) FILTER (resource = 'memory') / nullif(sum(requested) FILTER (resource = 'memory'), 0),
            0
        ) AS unmeasured_share
    FROM measured
    GROUP BY ALL
)
SELECT * FROM totals ORDER BY is_team DESC, if($priced, total_cost, cpu_allocated) DESC NULLS LAST, team;
