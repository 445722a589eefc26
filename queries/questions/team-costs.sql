-- What does each team cost, and how much of that pays for idle requests?
SELECT team, round(sum(total_cost), 2) AS total_cost, round(sum(cost), 2) AS own_cost, round(sum(idle_cost), 2) AS idle_cost,
    any_value(currency) AS currency,
    coalesce(max(price_source) FILTER (contains(price_source, 'assumed')), max(price_source)) AS price_source,
    min(day) AS first_day, max(day) AS last_day
FROM team_costs
WHERE is_team
GROUP BY ALL
ORDER BY total_cost DESC NULLS LAST, team
