-- Free the memory of the ledger's steps. `ledger_rows` stays, to be printed.
DROP TABLE ledger_pods;
DROP TABLE ledger_places;
DROP TABLE ledger_sizes;
DROP TABLE ledger_stays;
DROP TABLE ledger_containers;
DROP TABLE ledger_layers;
DROP TABLE ledger_covers;
DROP TABLE ledger_slices;
DROP TABLE ledger_cells;
DROP TABLE ledger_spans;
DROP TABLE ledger_charges;
