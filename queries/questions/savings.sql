-- What could really be saved, and at what price in churn?
SELECT figure, round(epoch(end_time - start_time) / 86400, 2) AS days, round(cost, 2) AS cost, round(saving, 2) AS saving, currency,
    nodes_removed, pods_evicted, saving_is_ceiling, doubt
FROM headline
ORDER BY position
