-- One row: how many samples `named_series` was made from.
SELECT coalesce(sum(samples), 0) AS samples FROM named_series;
