-- No row of source kubernetes is left: a new listing can shorten or move the older stretches.
DELETE FROM _store.nodes WHERE source = 'kubernetes';
DELETE FROM _store.pods WHERE source = 'kubernetes';
DELETE FROM _store.containers WHERE source = 'kubernetes';
DELETE FROM _store.ooms WHERE source = 'kubernetes';
