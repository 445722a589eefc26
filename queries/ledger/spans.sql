-- One row per place and span within an hour in which its pods stay the same.
-- Sums are kept in whole billionths, so that a node that has emptied is exactly empty.
CREATE OR REPLACE TEMP TABLE ledger_spans AS
WITH changes AS (
    SELECT
        place_id,
        if(sign = 1, start_us, end_us) AS time_us,
        sign AS pods,
        sign * (NOT daemonset)::INTEGER AS tenants,
        sign * coalesce(cpu * 1e9, 0)::BIGINT AS cpu,
        sign * coalesce(memory * 2 ** 30, 0)::BIGINT AS memory,
        sign * coalesce(gpu * 1e9, 0)::BIGINT AS gpu,
        daemonset
    FROM ledger_slices, (VALUES (1), (-1)) AS signs (sign)
    WHERE NOT loose
    UNION ALL
    SELECT place_id, start_us, 0, 0, 0, 0, 0, false FROM ledger_places
),
levels AS (
    SELECT
        place_id,
        time_us,
        lead(time_us) OVER so_far AS next_us,
        sum(sum(pods)) OVER so_far::BIGINT AS pods,
        sum(sum(tenants)) OVER so_far::BIGINT AS tenants,
        sum(sum(cpu)) OVER so_far / 1e9 AS cpu,
        sum(sum(memory)) OVER so_far / 2 ** 30 AS memory,
        sum(sum(gpu)) OVER so_far / 1e9 AS gpu,
        sum(sum(if(daemonset, cpu, 0))) OVER so_far / 1e9 AS daemonset_cpu,
        sum(sum(if(daemonset, memory, 0))) OVER so_far / 2 ** 30 AS daemonset_memory,
        sum(sum(if(daemonset, gpu, 0))) OVER so_far / 1e9 AS daemonset_gpu
    FROM changes
    GROUP BY place_id, time_us
    WINDOW so_far AS (PARTITION BY place_id ORDER BY time_us ROWS UNBOUNDED PRECEDING)
)
SELECT
    * EXCLUDE (time_us, next_us, hour_base),
    hour_base + hour AS hour_row,
    (least(next_us, (hour + 1) * 3600000000) - greatest(time_us, hour * 3600000000)) / 3.6e9 AS hours
FROM (
    SELECT
        levels.* REPLACE (coalesce(next_us, end_us) AS next_us),
        hour_base,
        unnest(range(time_us // 3600000000, (coalesce(next_us, end_us) - 1) // 3600000000 + 1)) AS hour
    FROM levels
    JOIN ledger_places USING (place_id)
    WHERE time_us < end_us
);
