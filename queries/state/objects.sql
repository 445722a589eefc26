-- One row per stretch in which an object other than a pod or a node had the same values.
CREATE OR REPLACE TEMP TABLE state_objects AS
WITH facts AS (
    SELECT
        life,
        at_ms,
        fact,
        max(possible(value)) AS amount,
        CASE fact
            WHEN 'scale_target' THEN max(detail)
            WHEN 'target_metric' THEN as_array(list(json_merge_patch(
                if(fact = 'target_metric', detail, '{}'), json_object('target', possible(value))
            )::VARCHAR))
        END AS text
    FROM state_slices
    WHERE kind NOT IN ('pod', 'node')
    GROUP BY life, at_ms, fact
),
slices AS (
    SELECT life, '' AS container, at_ms, list_sort(list({fact: fact, amount: amount, text: text})) AS state
    FROM facts
    GROUP BY life, at_ms
)
SELECT
    _store.cluster_name() AS cluster,
    kind,
    stretch.namespace,
    stretch.name,
    stretch.part,
    start_time,
    end_time,
    map_from_entries([(held.fact, held.amount) FOR held IN state]) AS amounts,
    map_from_entries([(held.fact, held.text) FOR held IN state]) AS texts
FROM state_stretches('slices') AS stretch
JOIN state_lives USING (life)
ORDER BY kind, stretch.namespace, stretch.name, stretch.part, start_time;
