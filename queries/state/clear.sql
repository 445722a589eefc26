-- Delete all that was derived before.
DELETE FROM _store.pods WHERE source = 'prometheus';
DELETE FROM _store.containers WHERE source = 'prometheus';
DELETE FROM _store.nodes WHERE source = 'prometheus';
DELETE FROM _store.ooms WHERE source = 'prometheus';
DELETE FROM restarts;
DELETE FROM namespaces;
DELETE FROM hpas;
DELETE FROM pdbs;
DELETE FROM quotas;
DELETE FROM limit_ranges;
DELETE FROM live_recommendations;
DELETE FROM exported_prices;
DELETE FROM autoscaler_counters;
DELETE FROM autoscaler_gauges;
