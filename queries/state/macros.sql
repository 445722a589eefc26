-- What the statements of this folder share.

-- One row per stretch in which `state` stayed the same. `slices` has the columns life, container,
-- at_ms and state, and covers each life without holes.
CREATE OR REPLACE TEMP MACRO state_stretches(slices) AS TABLE
WITH changes AS (
    FROM query_table(slices)
    QUALIFY state IS DISTINCT FROM lag(state) OVER (PARTITION BY life, container ORDER BY at_ms)
)
SELECT
    life, namespace, name, part, uid, container, state,
    make_timestamptz(at_ms * 1000) AS start_time,
    make_timestamptz(lead(at_ms, 1, end_ms) OVER in_order * 1000) AS end_time,
    start_clipped AND at_ms = start_ms AS start_clipped,
    end_clipped AND lead(at_ms) OVER in_order IS NULL AS end_clipped
FROM changes
JOIN state_lives USING (life)
WINDOW in_order AS (PARTITION BY life, container ORDER BY at_ms);

-- An impossible value is carried as NaN, which spoils every sum that it enters.
CREATE OR REPLACE TEMP MACRO possible(amount) AS nullif(amount, 'NaN'::DOUBLE);

-- One JSON object out of a list of them. The later holds.
CREATE OR REPLACE TEMP MACRO merged_objects(objects) AS
    list_reduce(objects, lambda earlier, later: json_merge_patch(earlier, later)::VARCHAR);

-- A JSON array of the distinct ones out of a list of JSON texts.
CREATE OR REPLACE TEMP MACRO as_array(texts) AS
    '[' || array_to_string(list_sort(list_distinct(texts)), ',') || ']';

CREATE OR REPLACE TEMP MACRO unit_of(resource) AS CASE
    WHEN regexp_matches(resource, '(^|\.)cpu$') THEN 'cores'
    WHEN regexp_matches(resource, '(^|\.)(memory|storage|ephemeral-storage|hugepages-.*)$') THEN 'bytes'
    ELSE 'count'
END;
