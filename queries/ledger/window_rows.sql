-- One row per node, hour and resource of the window that was last computed.
SELECT * FROM ledger_rows;
