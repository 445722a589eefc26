-- One row per scenario: what its nodes cost beyond the committed spend, hour by hour. It covers no spot node.
WITH lives AS (
    SELECT
        scenario, price_per_hour,
        capacity_type IS NOT DISTINCT FROM 'spot' AS is_spot,
        epoch(replays.start_time) AS opens,
        epoch(replays.end_time) AS closes,
        epoch(nodes.start_time) AS starts,
        least(epoch(nodes.end_time), closes) AS ends
    FROM history.replay_nodes AS nodes
    JOIN history.replays USING (run_id, scenario)
    WHERE run_id = $run_id
),
parts AS (
    SELECT
        scenario, hour, is_spot,
        price_per_hour * (least(ends, hour + 3600) - greatest(starts, hour)) / 3600 AS cost,
        $per_hour * (least(closes, hour + 3600) - greatest(opens, hour)) / 3600 AS committed
    FROM (SELECT *, unnest(range(floor(starts / 3600)::BIGINT * 3600, ceil(ends)::BIGINT, 3600)) AS hour FROM lives)
)
SELECT scenario, sum(spot + greatest(covered - committed, 0)) AS cost
FROM (
    SELECT scenario, hour, committed, sum(if(is_spot, cost, 0)) AS spot, sum(if(is_spot, 0, cost)) AS covered
    FROM parts
    GROUP BY ALL
)
GROUP BY scenario;
