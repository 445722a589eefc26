-- One row: how many rows the kernels' totals need.
SELECT
    (SELECT coalesce(max(day_base + end_day), 0) FROM ledger_cells) AS days,
    (SELECT max(hour_base + end_hour) FROM ledger_places) AS hours;
