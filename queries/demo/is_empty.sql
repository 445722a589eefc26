-- One row: whether the database holds nothing that a user put there.
SELECT NOT (
    EXISTS (FROM _store.series) OR EXISTS (FROM _store.pods) OR EXISTS (FROM _store.nodes)
    OR EXISTS (FROM _store.containers) OR EXISTS (FROM _store.ooms) OR EXISTS (FROM coverage)
    OR EXISTS (FROM prices) OR EXISTS (FROM manifests) OR EXISTS (FROM node_groups) OR EXISTS (FROM runs)
) AS empty;
