-- One row per series that is to be measured.
CREATE OR REPLACE TEMP TABLE touched_series AS SELECT unnest($series_ids::INTEGER[]) AS series_id;
