-- One row: whether a pull has stored rows that the public tables do not show yet.
SELECT pull_unfinished AS unfinished FROM _store.database;
