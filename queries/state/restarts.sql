-- One row per scrape that showed a container's restart count to have risen.
CREATE OR REPLACE TEMP TABLE state_restarts AS
WITH counts AS (
    SELECT life, container, value, first_ms, last_ms
    FROM state_facts
    WHERE fact = 'restarts' AND NOT isnan(value)
    -- A copy that lags, or is stuck, shows nothing new.
    QUALIFY last_ms > coalesce(max(last_ms) OVER (
        PARTITION BY life, container ORDER BY first_ms, last_ms DESC, value
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ), 0)
)
SELECT
    life,
    namespace,
    name AS pod,
    uid,
    container,
    first_ms AS at_ms,
    lag(last_ms, 1, start_ms) OVER in_order AS before_ms,
    -- A pod that was born in view began at 0. Older restarts cannot be dated.
    (value - coalesce(
        lag(value) OVER in_order,
        if(NOT start_clipped AND first_ms <= start_ms + $longest_step_ms, 0, value)
    ))::BIGINT AS restarts,
    first_ms >= era_start AND first_ms < era_end AS in_era
FROM counts
JOIN state_lives USING (life)
WINDOW in_order AS (PARTITION BY life, container ORDER BY first_ms)
QUALIFY restarts > 0;

INSERT INTO restarts BY NAME
SELECT
    _store.cluster_name() AS cluster,
    make_timestamptz(at_ms * 1000) AS timestamp,
    namespace, pod, uid, container, restarts
FROM state_restarts
WHERE in_era
ORDER BY timestamp, namespace, pod, container;
