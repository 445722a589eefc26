-- One row: an id that no run has had.
SELECT nextval('_store.run_ids') AS run_id;
