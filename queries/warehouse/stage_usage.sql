-- One row per row of the table named $rows, which is `usage_samples` or a slice of it.
CREATE OR REPLACE TEMP TABLE staged_samples AS
SELECT *, $origin::TINYINT AS origin FROM query_table($rows);
