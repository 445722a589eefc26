-- One row: how many names were borne by two pods at once, for longer than a series can linger.
SELECT count(DISTINCT (namespace, name)) AS pods, min(namespace || '/' || name) AS example
FROM (
    FROM state_lives
    WHERE kind = 'pod'
    WINDOW in_order AS (PARTITION BY namespace, name, era ORDER BY first_seen, life)
    QUALIFY least(last_seen, lag(last_seen, 1, 0) OVER in_order) - first_seen > 2 * $longest_step_ms
);
