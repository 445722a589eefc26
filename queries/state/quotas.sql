-- One row per stretch of one resource of a ResourceQuota.
INSERT INTO quotas BY NAME
SELECT
    cluster, namespace, name AS quota, part AS resource, start_time, end_time,
    amounts['hard'] AS hard,
    amounts['used'] AS used,
    unit_of(part) AS unit
FROM state_objects
WHERE kind = 'quota';
