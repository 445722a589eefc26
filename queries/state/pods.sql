-- One row per stretch of a pod's life with one node and size.
INSERT INTO _store.pods BY NAME
WITH requests_exported AS (
    SELECT era, min(first_ms) AS exported_from, max(last_ms) AS exported_to
    FROM state_facts
    WHERE fact = 'request' AND note = ''
    GROUP BY era
),
-- The order of init containers is not exported, so all sidecars count as started before them.
effective AS (
    SELECT
        life,
        at_ms,
        resource,
        max(node) AS node,
        max(sizes['effective_request ' || resource]) AS by_scheduler,
        coalesce(max(sizes['overhead ' || resource]), 0)
            + coalesce(sum(sizes['request ' || resource]) FILTER (role = 'sidecar'), 0)
            + greatest(
                sum(sizes['request ' || resource]) FILTER (role = 'app'),
                max(sizes['request ' || resource]) FILTER (role = 'init'),
                0
            ) AS by_containers
    FROM state_sizes, (VALUES ('cpu'), ('memory'), ('gpu')) AS resources(resource)
    GROUP BY life, at_ms, resource
),
amounts AS (
    SELECT effective.*, coalesce(
        possible(by_scheduler),
        if(first_seen <= exported_to AND last_seen >= exported_from, possible(by_containers), NULL)
    ) AS amount
    FROM effective
    JOIN state_lives USING (life)
    LEFT JOIN requests_exported USING (era)
),
slices AS (
    SELECT life, '' AS container, at_ms, {
        node: max(node),
        cpu_request_cores: round(max(amount) FILTER (resource = 'cpu'), 9),
        memory_request_bytes: (max(amount) FILTER (resource = 'memory'))::BIGINT,
        gpu_request: max(amount) FILTER (resource = 'gpu')
    } AS state
    FROM amounts
    GROUP BY life, at_ms
),
-- A pod keeps one set of labels for its whole life: those of its last scrape that had any.
latest AS (
    SELECT life, fact, list(detail ORDER BY first_ms, detail) AS details
    FROM (
        FROM state_facts
        WHERE kind = 'pod' AND fact IN ('labels', 'annotations', 'node_selector', 'toleration', 'claim')
        QUALIFY last_ms + 0.9 * coalesce(step_ms, 60000) > max(last_ms) OVER (PARTITION BY life, fact)
    )
    WHERE detail <> ''
    GROUP BY life, fact
),
described AS (
    SELECT life, map_from_entries(list((fact, CASE fact
        WHEN 'toleration' THEN as_array(details)
        WHEN 'claim' THEN to_json(list_sort(list_distinct(details)))::VARCHAR
        ELSE merged_objects(details)
    END))) AS texts
    FROM latest
    GROUP BY life
),
traits AS (
    SELECT
        life,
        nullif(max(note) FILTER (fact = 'info'), '') AS priority_class,
        coalesce(
            (min(value * 1000) FILTER (fact = 'became_ready' AND value > 0 AND NOT isnan(value)))::BIGINT,
            -- A pod that was ready when observation began became so at a time unknown.
            nullif(
                min(first_ms) FILTER (fact = 'ready' AND value = 1),
                min(first_ms) FILTER (fact = 'ready' AND start_clipped)
            )
        ) AS ready_ms
    FROM state_facts
    JOIN state_lives USING (life)
    WHERE fact IN ('info', 'became_ready', 'ready')
    GROUP BY life
)
SELECT
    'prometheus' AS source,
    namespace,
    name AS pod,
    uid,
    start_time,
    end_time,
    start_clipped,
    end_clipped,
    state.*,
    owner,
    owner_kind,
    top_owner.kind AS workload_kind,
    top_owner.name AS workload,
    missing_metric IS NOT NULL AS workload_guessed,
    make_timestamptz(ready_ms * 1000) AS ready_time,
    texts['labels'] AS labels,
    texts['annotations'] AS annotations,
    texts['toleration'] AS tolerations,
    nullif(json_merge_patch('{}', json_object(
        'nodeSelector', texts['node_selector']::JSON,
        'priorityClassName', priority_class,
        'claims', texts['claim']::JSON
    ))::VARCHAR, '{}') AS constraints
FROM state_stretches('slices')
JOIN state_owners USING (life)
LEFT JOIN described USING (life)
LEFT JOIN traits USING (life);
