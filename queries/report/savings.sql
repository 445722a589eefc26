-- One row: the hours in which nodes ran, what packing would have saved, and what idle requests cost.
SELECT
    (
        SELECT coalesce(sum(greatest(0, ends - greatest(starts, seen_until))), 0) / 3600
        FROM (
            SELECT
                epoch(start_time) AS starts,
                epoch(end_time) AS ends,
                max(ends) OVER (ORDER BY starts, ends ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS seen_until
            FROM history.node_prices  -- `nodes` may have been pruned or added to since.
            WHERE run_id = $run_id AND set_aside IS NULL
        )
    ) AS hours,
    (SELECT sum(idle_cost) FROM history.team_costs WHERE run_id = $run_id) AS idle_cost,
    sum(node_hours) AS node_hours,
    sum(node_hours) FILTER (saving IS NULL) AS unpacked_node_hours,
    sum(node_hours) FILTER (recommended_saving IS NULL) AS recommended_unpacked_node_hours,
    sum(saving) AS saving,
    sum(cash_saving) AS cash_saving,
    sum(recommended_saving) AS recommended_saving,
    sum(recommended_cash_saving) AS recommended_cash_saving,
    -- As nodes of the group's mean size, which needs no real price.
    sum(node_hours * saving / nullif(cost, 0)) AS freed_node_hours,
    sum(node_hours * recommended_saving / nullif(cost, 0)) AS recommended_freed_node_hours,
    coalesce(list(DISTINCT unseen ORDER BY unseen) FILTER (unseen IS NOT NULL), []) AS unseen,
    (
        SELECT count(DISTINCT node_group) FROM history.node_prices
        WHERE run_id = $run_id AND node_group_inferred AND set_aside IS NULL
    ) AS inferred_groups
FROM history.node_group_packing
WHERE run_id = $run_id;
