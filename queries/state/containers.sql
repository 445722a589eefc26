-- One row per stretch of a container with one size.
CREATE OR REPLACE TEMP TABLE state_sizes AS
SELECT
    life,
    at_ms,
    container,
    coalesce(nullif(max(detail) FILTER (fact = 'container'), ''), 'app') AS role,
    map_from_entries(list((fact || ' ' || item, value)) FILTER (item <> '')) AS sizes,
    max(detail) FILTER (fact = 'node') AS node
FROM state_slices
WHERE kind = 'pod'
GROUP BY life, at_ms, container;

INSERT INTO _store.containers BY NAME
WITH slices AS (
    SELECT life, container, at_ms, {
        role: role,
        cpu_request_cores: possible(sizes['request cpu']),
        memory_request_bytes: possible(sizes['request memory'])::BIGINT,
        cpu_limit_cores: possible(sizes['limit cpu']),
        memory_limit_bytes: possible(sizes['limit memory'])::BIGINT
    } AS state
    FROM state_sizes
    WHERE container <> ''
)
SELECT 'prometheus' AS source, namespace, name AS pod, uid, container, start_time, end_time, state.*
FROM state_stretches('slices');
