-- One row per scrape that showed an autoscaler's counter to have risen.
--
-- Rises are taken within one series, so that a reset is seen once. Processes add up. Where
-- several scrapers watched one process, the one that began first holds for as long as it lasted.
INSERT INTO autoscaler_counters BY NAME
WITH runs AS (
    SELECT
        series_id, kind, name, part, era, era_start, value, first_ms, last_ms,
        item AS process,
        note AS scraper,
        first_ms <= max(last_ms) OVER (
            PARTITION BY era, item, note ORDER BY first_ms
            RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS began_in_view
    FROM _store.state_runs
    JOIN _store.state_series USING (series_id)
    JOIN (SELECT DISTINCT era, era_start, era_end FROM state_watches)
        ON last_ms >= era_start - $longest_step_ms AND first_ms < era_end
    WHERE kind IN ('counter', 'gauge') AND NOT isnan(value)
),
scrapers AS (
    SELECT
        era,
        process,
        scraper,
        max(max(last_ms)) OVER (
            PARTITION BY era, process ORDER BY min(first_ms), scraper
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS taken_until
    FROM runs
    GROUP BY era, process, scraper
),
rises AS (
    SELECT
        *,
        -- A counter with labels is born at its first rise.
        coalesce(lag(value) OVER in_order, if(began_in_view, 0, value)) AS before,
        lag(last_ms, 1, first_ms) OVER in_order AS before_ms
    FROM runs
    JOIN scrapers USING (era, process, scraper)
    WHERE kind = 'counter'
    WINDOW in_order AS (PARTITION BY era, series_id ORDER BY first_ms)
)
SELECT
    _store.cluster_name() AS cluster,
    make_timestamptz(first_ms * 1000) AS timestamp,
    name AS metric,
    part AS labels,
    round(sum(if(value < before, value, value - before)), 6) AS increase
FROM rises
WHERE first_ms >= era_start AND before_ms >= coalesce(taken_until, 0)
GROUP BY first_ms, name, part
HAVING increase > 0
ORDER BY first_ms, name, part;
