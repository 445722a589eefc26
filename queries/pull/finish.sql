-- Note that the public tables show all that was pulled.
UPDATE _store.database SET pull_unfinished = false;
