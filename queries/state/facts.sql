-- One row per run and life. A life is one incarnation of an object within one era.
--
-- A uid tells lives apart; failing that, the time of creation; failing that, a node's provider
-- id. A run without such a mark joins the marked life that was there at the time. An object with
-- no mark at all gets a new life after it was seen to be away.
CREATE OR REPLACE TEMP TABLE state_facts AS
WITH runs AS NOT MATERIALIZED (
    SELECT
        hash(kind, namespace, name, part, era) AS object,
        series.* EXCLUDE (exporter_node, doubtful_node) REPLACE (
            if(doubtful_node IN (
                SELECT exporter_node FROM _store.state_series WHERE exporter_node <> ''
            ), '', node) AS node
        ),
        run.* EXCLUDE (series_id),
        era,
        -- The first letter ranks the kinds of mark; an object goes by the best that it has.
        CASE
            WHEN uid <> '' THEN 'a' || uid
            WHEN fact = 'created' AND NOT isnan(value) THEN 'b' || value
            WHEN kind = 'node' AND fact = 'info' AND detail <> '' THEN 'c' || detail
            ELSE 'none'
        END AS mark
    FROM _store.state_runs AS run
    JOIN _store.state_series AS series USING (series_id)
    JOIN (SELECT DISTINCT era, era_start, era_end FROM state_watches)
        ON last_ms >= era_start - $longest_step_ms AND first_ms < era_end + $longest_step_ms
    WHERE kind NOT IN ('ReplicaSet', 'Job', 'ReplicationController', 'namespace', 'counter')
),
sightings AS (
    SELECT
        span.*,
        first_ms - coalesce(opening.unseen_ms, 0) AS seen_from,
        last_ms - coalesce(closing.unseen_ms, 0) AS seen_to
    FROM (SELECT DISTINCT object, era, mark, first_ms, last_ms FROM runs) AS span
    ASOF LEFT JOIN state_watches AS opening ON span.era = opening.era AND first_ms >= opening.watch_start
    ASOF LEFT JOIN state_watches AS closing ON span.era = closing.era AND last_ms >= closing.watch_start
),
returns AS (
    SELECT
        object,
        first_ms,
        last_ms,
        if(mark[1] = min(mark[1]) OVER (PARTITION BY object), mark, 'none') AS mark,
        seen_from - max(seen_to) OVER (
            PARTITION BY object ORDER BY first_ms, last_ms
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) > $longest_step_ms AS was_away
    FROM sightings
),
visits AS (
    SELECT *, count(*) FILTER (was_away) OVER (PARTITION BY object ORDER BY first_ms) AS visit
    FROM returns
),
claims AS (
    SELECT
        object,
        mark,
        -- A machine keeps its provider id when it leaves the cluster and joins again.
        if(mark[1] IN ('a', 'b'), hash(object, mark), hash(object, mark, visit)) AS life,
        min(first_ms) AS own_first,
        max(last_ms) AS own_last,
        -- The first and last life of a visit also take what came before and after them.
        if(own_first = min(own_first) FILTER (mark <> 'none') OVER one_visit,
            min(own_first) OVER one_visit, own_first) AS claim_from,
        if(own_last = max(own_last) FILTER (mark <> 'none') OVER one_visit,
            max(own_last) OVER one_visit, own_last) AS claim_to
    FROM visits
    GROUP BY object, visit, mark
    WINDOW one_visit AS (PARTITION BY object, visit)
    QUALIFY mark <> 'none' OR count(*) OVER one_visit = 1
)
SELECT life, runs.* EXCLUDE (mark, last_step_ms) REPLACE (
    greatest(first_ms, claim_from) AS first_ms,
    least(last_ms, claim_to) AS last_ms
), nullif(last_step_ms, 0) AS step_ms
FROM runs
JOIN claims
    ON runs.object = claims.object AND first_ms <= claim_to AND last_ms >= claim_from
    AND (runs.mark = claims.mark OR runs.mark[1] <> claims.mark[1] OR runs.mark = 'none');

-- A copy without uid lags or leads the original, and would blur two pods of one name.
DELETE FROM state_facts
WHERE uid = '' AND (life, fact, note) IN (SELECT life, fact, note FROM state_facts WHERE uid <> '');
