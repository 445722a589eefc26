-- One row per row of `pulled_samples`, ready to be merged.
CREATE OR REPLACE TEMP TABLE staged_samples AS SELECT * FROM _store.samples LIMIT 0;
INSERT INTO staged_samples BY NAME SELECT *, 0 AS micros, 0 AS origin FROM pulled_samples;
