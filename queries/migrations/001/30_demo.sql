-- One row if `demo` made this database, with the seed of its synthetic cluster; else none.
CREATE TABLE _store.demo (seed INTEGER NOT NULL);
