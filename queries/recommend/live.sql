-- One row per container and resource for which the cluster's own VPA had a recommendation at $now_us.
SELECT namespace, workload_kind, workload, container, resource, lower_bound, target, upper_bound
FROM live_recommendations
-- Its exporter is scraped at other instants than cAdvisor, so a stretch may end a little early.
WHERE epoch_us(start_time) <= $now_us AND $now_us < epoch_us(end_time) + 300000000
ORDER BY start_time, target;
