-- TEMP named_series: one row per container of `new_usage`, with the workload that it states.
CREATE OR REPLACE TEMP TABLE named_series AS
SELECT
    namespace::VARCHAR AS namespace,
    pod::VARCHAR AS pod,
    container::VARCHAR AS container,
    max(workload_kind)::VARCHAR AS workload_kind,
    max(workload)::VARCHAR AS workload,
    count(*) AS samples
FROM new_usage
GROUP BY ALL;
