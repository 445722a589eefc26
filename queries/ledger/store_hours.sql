-- Replace the hours of `ledger_hours` in `node_capacity`, but for those in $kept.
CREATE OR REPLACE TEMP TABLE replaced_hours AS
SELECT hour * 3600000000 AS hour_us, start_us, end_us
FROM ledger_hours
WHERE hour_us NOT IN (SELECT unnest($kept::BIGINT[]));

DELETE FROM node_capacity WHERE epoch_us(hour) IN (SELECT hour_us FROM replaced_hours);
INSERT INTO node_capacity
SELECT * FROM ledger_rows
WHERE NOT list_contains($kept::BIGINT[], epoch_us(hour));

DELETE FROM _store.ledger_hours WHERE hour_us IN (SELECT hour_us FROM replaced_hours);
INSERT INTO _store.ledger_hours
SELECT *, (SELECT min(first_us) FROM _store.series) FROM replaced_hours;
