-- Rebuild `containers`. A container that only has samples gets one stretch of unknown size.
CREATE OR REPLACE TEMP VIEW container_records AS
SELECT rowid AS record_id, concat_ws('/', namespace, pod, container) AS thing, * FROM _store.containers;

DELETE FROM containers;
INSERT INTO containers BY NAME
SELECT _store.cluster_name() AS cluster, * FROM (
    SELECT record.* EXCLUDE (record_id, thing) REPLACE (
        part_start AS start_time,
        part_end AS end_time,
        coalesce(role, 'app') AS role
    )
    FROM container_records AS record
    JOIN _store.uncovered_parts('container_records') USING (record_id)
    UNION ALL BY NAME
    SELECT
        namespace,
        pod,
        container,
        'app' AS role,
        make_timestamptz(first_us) AS start_time,
        make_timestamptz(last_us + step_us) AS end_time,
        'usage' AS source
    FROM _store.series
    ANTI JOIN _store.containers USING (namespace, pod, container)
    WHERE first_us IS NOT NULL
)
ORDER BY namespace, pod, container, start_time;
