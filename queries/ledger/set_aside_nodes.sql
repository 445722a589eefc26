-- One row per virtual or Fargate node, with what its pods requested.
SELECT
    facts.node,
    max(set_aside) AS reason,
    min(start_time) AS start_time,
    max(end_time) AS end_time,
    count(DISTINCT (namespace, pod, uid)) FILTER (pod IS NOT NULL) AS pods,
    steady_sum(cpu * (least(end_us, epoch_us(end_time)) - greatest(start_us, epoch_us(start_time))) / 3.6e9) AS cpu_core_hours,
    steady_sum(memory * (least(end_us, epoch_us(end_time)) - greatest(start_us, epoch_us(start_time))) / 3.6e9) AS memory_gib_hours
FROM node_facts AS facts
LEFT JOIN ledger_pods
    ON facts.node = ledger_pods.node AND start_us < epoch_us(end_time) AND epoch_us(start_time) < end_us
WHERE set_aside IS NOT NULL
GROUP BY facts.node
ORDER BY facts.node;
