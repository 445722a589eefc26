-- One row per cell (a container in a slice) and resource, with the request that its usage is compared with.
CREATE OR REPLACE TEMP TABLE ledger_cells AS
WITH members AS (
    SELECT
        slice_id, series_id, step_us, container, is_init, loose, place_id,
        slices.start_us, slices.end_us,
        slices.start_us // 86400000000 AS first_day,
        (slices.end_us - 1) // 86400000000 + 1 AS end_day,
        row_number() OVER in_order AS cell_id,
        sum(end_day - first_day) OVER in_order::BIGINT - end_day AS day_base,
        [
            {resource: 'cpu', own: containers.cpu, stated: slices.cpu},
            {resource: 'memory', own: containers.memory, stated: slices.memory}
        ] AS requests
    FROM ledger_covers
    JOIN ledger_containers AS containers ON id = container_id
    JOIN ledger_slices AS slices USING (slice_id)
    WHERE layer = 'container' AND (series_id IS NOT NULL OR (NOT loose AND coalesce(containers.cpu, containers.memory) IS NOT NULL))
    WINDOW in_order AS (ORDER BY slice_id, container_id)
),
summed AS (
    SELECT
        *,
        coalesce(sum(own) FILTER (NOT is_init) OVER pod, 0) AS running,
        coalesce(stated, greatest(running, max(own) OVER pod)) AS pod_request,
        count(*) FILTER (own IS NULL) OVER pod AS unknowns,
        bool_or(is_init) OVER pod AND NOT loose AS initializing,
        if(pod_request - running > 1e-9 * pod_request AND stated IS NOT NULL, pod_request - running, 0) AS rest,
        running > pod_request * (1 + 1e-9) AS overstated
    FROM (SELECT * EXCLUDE (requests), unnest(requests, recursive := true) FROM members)
    WINDOW pod AS (PARTITION BY slice_id, resource)
)
SELECT
    cell_id, slice_id, series_id, step_us, place_id, start_us, end_us, first_day, end_day, day_base,
    resource, pod_request, overstated,
    own IS NULL AND stated IS NULL AS request_unknown,
    CASE
        WHEN own IS NULL THEN rest
        WHEN overstated AND NOT is_init THEN own * pod_request / running
        ELSE own
    END AS request,
    CASE
        WHEN own IS NULL AND unknowns > 1 AND rest > 0 THEN $pooled
        WHEN is_init AND NOT loose THEN $init
        ELSE $own
    END AS role,
    if(role = $pooled, NULL, container) AS container,
    -- Whether the request is the container's for the whole slice, or only while a sample holds.
    NOT (loose OR initializing OR role = $pooled) AS standing
FROM summed;

-- Where a pod's own request is unknown, its containers' stand in.
UPDATE ledger_slices
SET cpu = coalesce(cpu, known.cpu_request), memory = coalesce(memory, known.memory_request)
FROM (
    SELECT
        slice_id,
        max(pod_request) FILTER (resource = 'cpu' AND NOT request_unknown) AS cpu_request,
        max(pod_request) FILTER (resource = 'memory' AND NOT request_unknown) AS memory_request
    FROM ledger_cells
    GROUP BY slice_id
) AS known
WHERE ledger_slices.slice_id = known.slice_id AND NOT loose AND cpu + memory IS NULL;
