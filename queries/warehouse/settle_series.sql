-- Give each series its pod's workload, or a guess at it, and its container's requests over time.
CREATE OR REPLACE TEMP TABLE settled_series AS
WITH owners AS (
    SELECT DISTINCT ON (namespace, pod) namespace, pod, {kind: workload_kind, name: workload} AS owner
    FROM pods
    ORDER BY workload_guessed, start_time DESC
),
sizes AS (
    SELECT namespace, pod, container, list({
        since_minute: (epoch_us(start_time) // 60000000)::INTEGER,
        cpu_cores: cpu_request_cores,
        memory_bytes: memory_request_bytes
    } ORDER BY start_time DESC) AS requests
    FROM containers
    WHERE source <> 'usage'
    GROUP BY ALL
),
owned AS (
    SELECT series.* REPLACE (sizes.requests AS requests), CASE
        WHEN workload_stated THEN {kind: workload_kind, name: workload}
        ELSE coalesce(owners.owner, _store.guessed_workload(series.pod))
    END AS top_owner
    FROM _store.series
    LEFT JOIN owners USING (namespace, pod)
    LEFT JOIN sizes USING (namespace, pod, container)
)
SELECT * EXCLUDE (top_owner) REPLACE (top_owner.kind AS workload_kind, top_owner.name AS workload)
FROM owned;

DELETE FROM _store.series;
INSERT INTO _store.series BY NAME SELECT * FROM settled_series ORDER BY series_id;
DROP TABLE settled_series;
