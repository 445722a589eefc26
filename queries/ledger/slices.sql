-- One row per slice: a time in which a pod's node, requests and containers all stay the same.
-- Numbering every start and end of a pod turns the overlaps of its stretches into equal numbers.
CREATE OR REPLACE TEMP TABLE ledger_layers AS
WITH node_lives AS (
    SELECT node, min(epoch_us(start_time)) AS born_us, max(coalesce(epoch_us(end_time), 1::BIGINT << 62)) AS gone_us
    FROM nodes
    GROUP BY node
),
layers AS (
    SELECT 'stay' AS layer, stay_id AS id, namespace, pod, start_us, end_us FROM ledger_stays
    UNION ALL
    SELECT 'container', container_id, namespace, pod, start_us, end_us FROM ledger_containers
    UNION ALL
    SELECT
        'margin', row_number() OVER (), namespace, pod,
        greatest(greatest(start_us, born_us) - margin_us, $start_us),
        least(least(end_us, gone_us) + margin_us, $end_us)
    FROM ledger_pods
    LEFT JOIN node_lives USING (node)
    WHERE NOT waiting AND greatest(start_us, born_us) < least(end_us, gone_us)
)
SELECT layer, id, time_us, dense_rank() OVER (ORDER BY namespace, pod, time_us) AS slice_id
FROM (SELECT *, unnest([start_us, end_us]) AS time_us FROM layers WHERE start_us < end_us);

CREATE OR REPLACE TEMP TABLE ledger_covers AS
SELECT layer, id, unnest(range(min(slice_id), max(slice_id))) AS slice_id
FROM ledger_layers
GROUP BY layer, id;

CREATE OR REPLACE TEMP TABLE ledger_slices AS
WITH edges AS (SELECT DISTINCT slice_id, time_us FROM ledger_layers),
covered AS (
    SELECT
        slice_id,
        max(id) FILTER (layer = 'stay') AS stay_id,
        max(id) FILTER (series_id IS NOT NULL) AS sampled_id
    FROM ledger_covers
    LEFT JOIN ledger_containers ON if(layer = 'container', id, NULL) = container_id
    GROUP BY slice_id
    HAVING stay_id IS NOT NULL OR (sampled_id IS NOT NULL AND NOT bool_or(layer = 'margin'))
),
slices AS (
    SELECT
        covered.slice_id,
        starts.time_us AS start_us,
        ends.time_us AS end_us,
        stay_id IS NULL AS loose,
        coalesce(place_id, (SELECT place_id FROM ledger_places WHERE kind = 'loose')) AS place_id,
        coalesce(stay.namespace, sampled.namespace) AS namespace,
        coalesce(stay.workload_kind, sampled.workload_kind) AS workload_kind,
        coalesce(stay.workload, sampled.workload) AS workload,
        coalesce(daemonset, sampled.workload_kind = 'DaemonSet', false) AS daemonset,
        team, stay.cpu, stay.memory, gpu
    FROM covered
    JOIN edges AS starts ON starts.slice_id = covered.slice_id
    JOIN edges AS ends ON ends.slice_id = covered.slice_id + 1
    LEFT JOIN ledger_stays AS stay USING (stay_id)
    LEFT JOIN ledger_containers AS sampled ON container_id = sampled_id
)
SELECT slices.* REPLACE (coalesce(slices.team, workload_teams.team, namespace) AS team)
FROM slices
LEFT JOIN workload_teams USING (namespace, workload_kind, workload);
