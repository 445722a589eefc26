-- One row per row of `new_controllers`. Those that have gone stay, for the pods that they had.
DELETE FROM _store.controllers
WHERE (namespace, kind, name) IN (SELECT namespace, kind, name FROM new_controllers);

INSERT INTO _store.controllers BY NAME FROM new_controllers;
