-- One row per OOM kill from $start_us up to $end_us, in time order.
SELECT namespace, pod, container, epoch_us(timestamp) AS time_us, coalesce(memory_request_bytes, 0) AS request
FROM ooms
WHERE time_us >= $start_us AND time_us < $end_us
ORDER BY time_us;
