-- One row: whether `demo` made this database.
SELECT EXISTS (FROM _store.demo) AS synthetic;
