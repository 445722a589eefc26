-- One row per known day, team and metric, added to `forecast_history`: the team's share of the cluster's value.
-- Shares are kept from run to run. Unlike amounts, they hold over gaps and changes of currency.
CREATE OR REPLACE TEMP TABLE fresh_shares AS
WITH charged AS (
    SELECT * REPLACE (epoch_us(day) // 86400000000 AS day)
    FROM history.team_costs
    WHERE run_id = $run_id
        AND epoch(least(team_costs.day + INTERVAL 24 HOUR, $end) - greatest(team_costs.day, $start)) >= $least_hours * 3600
),
amounts (day, team, is_team, metric, amount) AS (
    SELECT day, team, is_team, resource || '_requested', requested FROM charged
    UNION ALL SELECT day, team, is_team, resource || '_used', used FROM charged
    UNION ALL SELECT day, team, is_team, unnest(['cost', 'nodes']), total_cost FROM charged
)
SELECT day, team, metric, steady_sum(amount) / steady_sum(steady_sum(amount)) OVER (PARTITION BY day, metric) AS share
FROM amounts
GROUP BY day, team, is_team, metric
QUALIFY is_team AND share > 0 AND isfinite(share);

DELETE FROM _store.team_shares WHERE (day, metric) IN (SELECT day, metric FROM fresh_shares);
INSERT INTO _store.team_shares BY NAME FROM fresh_shares;
DROP TABLE fresh_shares;

INSERT INTO forecast_history BY NAME
SELECT 'team' AS scope, team AS name, metric, day, currency, value * coalesce(share, 0) AS value
FROM (SELECT team, metric, min(day) AS first_day FROM _store.team_shares GROUP BY ALL)
JOIN (FROM forecast_history WHERE scope = 'cluster') USING (metric)
SEMI JOIN _store.team_shares AS shared USING (day, metric)
LEFT JOIN _store.team_shares USING (team, day, metric)
WHERE day >= first_day;
