-- One row per node that is left out of the ledger, largest first.
SELECT *, count(*) OVER () AS out_of, sum(cpu_core_hours) OVER () AS all_core_hours
FROM history.set_aside_nodes
WHERE run_id = $run_id
ORDER BY cpu_core_hours DESC NULLS LAST, node
LIMIT $most;
