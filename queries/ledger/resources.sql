-- One row per resource: its unit, and whether the database knows enough to say what was requested.
-- All history counts, so that an hour's result does not depend on the window.
CREATE OR REPLACE TEMP TABLE ledger_resources AS
WITH requests AS (
    SELECT count(cpu_request_cores) AS cpu, count(memory_request_bytes) AS memory FROM pods
    UNION ALL
    SELECT count_if(source <> 'usage' OR cpu_request_cores IS NOT NULL), count_if(source <> 'usage' OR memory_request_bytes IS NOT NULL)
    FROM containers
    UNION ALL
    SELECT 1, 1 WHERE NOT EXISTS (FROM pods) AND NOT EXISTS (FROM containers)
)
SELECT
    *,
    EXISTS (FROM pods WHERE node IS NOT NULL) OR NOT EXISTS (FROM _store.series) AS placement_known
FROM (
    VALUES
        ('cpu', 'core-hours', 1, (SELECT sum(cpu) > 0 FROM requests)),
        ('memory', 'GiB-hours', 2, (SELECT sum(memory) > 0 FROM requests)),
        ('gpu', 'GPU-hours', 3, true)
) AS resources (resource, unit, position, requests_known);
