-- One row per row of `new_usage`, in the stored form.
CREATE OR REPLACE TEMP VIEW usage_samples AS
SELECT
    series_id,
    (epoch_us(timestamp) // 60000000)::INTEGER AS minute,
    (epoch_us(timestamp) % 60000000)::INTEGER AS micros,
    cpu_cores::DOUBLE AS cpu_cores,
    memory_bytes::BIGINT // 4096 AS memory_pages,
    coalesce(memory_bytes::BIGINT % 4096, 0)::SMALLINT AS memory_remainder,
    cpu_request_cores::DOUBLE AS cpu_request_cores,
    memory_request_bytes::BIGINT AS memory_request_bytes
FROM new_usage
JOIN _store.series USING (namespace, pod, container);
