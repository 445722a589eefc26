-- One row per watch: a stretch of time in which there were samples. The watches of one era are
-- parted only by gaps; between eras lies time that was not pulled, which nothing may bridge.
CREATE OR REPLACE TEMP TABLE state_watches AS
WITH pulled AS (
    SELECT
        epoch_ms(start_time) AS start_ms,
        epoch_ms(end_time) AS end_ms,
        status <> 'gap' AS seen,
        lag(end_time) OVER in_order IS DISTINCT FROM start_time AS opens_era,
        opens_era OR NOT lag(status <> 'gap') OVER in_order AS opens_watch
    FROM coverage
    WHERE signal = 'state' AND status <> 'failed'
    WINDOW in_order AS (ORDER BY start_time)
),
numbered AS (
    SELECT
        *,
        count(*) FILTER (opens_era) OVER in_order AS era,
        count(*) FILTER (opens_watch) OVER in_order AS watch
    FROM pulled
    WHERE seen OR opens_era
    WINDOW in_order AS (ORDER BY start_ms)
),
watches AS (
    SELECT era, min(start_ms) AS watch_start, max(end_ms) AS watch_end
    FROM numbered
    WHERE seen
    GROUP BY era, watch
),
scrapes AS (
    SELECT DISTINCT first_ms, last_ms
    FROM _store.state_runs
    SEMI JOIN (
        -- The scheduler's series say nothing of when kube-state-metrics was scraped.
        FROM _store.state_series WHERE kind IN ('pod', 'node') AND fact <> 'effective_request'
    ) USING (series_id)
)
SELECT
    era,
    watch_start,
    watch_end,
    -- Either lies outside the watch where the margins showed what came before or after.
    coalesce(min(first_ms), watch_start) AS first_scrape,
    coalesce(max(last_ms), watch_end - 1) AS last_scrape,
    min(watch_start) OVER (PARTITION BY era) AS era_start,
    max(watch_end) OVER (PARTITION BY era) AS era_end,
    -- The time that the era's gaps took so far. Absence during a gap is no absence.
    watch_end - era_start
        - (sum(watch_end - watch_start) OVER (PARTITION BY era ORDER BY watch_start))::BIGINT AS unseen_ms
FROM watches
LEFT JOIN scrapes ON first_ms < watch_end AND last_ms >= watch_start
GROUP BY era, watch_start, watch_end;
