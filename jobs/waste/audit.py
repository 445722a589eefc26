"""Audit the node groups: how low they could go, why nodes stay, and where templates mislead."""

from hindsight.analysis.capacity.commitment import Commitment
from hindsight.jobs.console import log
from hindsight.jobs.warehouse.runs import Run
from hindsight.jobs.waste.audit_inputs import read_inputs
from hindsight.jobs.waste.audit_settings import AuditSettings
from hindsight.jobs.waste.blockers import store_blockers
from hindsight.jobs.waste.findings import store_findings
from hindsight.jobs.waste.packing import store_packing
from hindsight.jobs.waste.price_settings import PriceSettings

_PACKING_TABLES = ("node_group_packing", "instance_type_ranking")
_BLOCKER_TABLES = ("node_blockers", "blocker_costs")


def audit(run: Run, prices: PriceSettings, settings: AuditSettings) -> None:
    """Fill the audit's result tables. `prepare_nodes` must have run."""
    run.store("node_prices", run.warehouse.relation("pricing/node_prices"))
    inputs = read_inputs(run, settings.startup_taint)
    if inputs is None:
        _empty(run, "node_group_findings", *_BLOCKER_TABLES, *_PACKING_TABLES)
        return
    store_findings(run, inputs)
    if not (inputs.history.pods.node >= 0).any():
        log.warning(
            "No pod is known to have run on a node, so nodes are not packed and no blockers are "
            "named. Pull kube-state-metrics, or import `pods` with their node."
        )
        _empty(run, *_BLOCKER_TABLES, *_PACKING_TABLES)
        return
    commitment = Commitment(inputs.history.nodes, prices.committed_spend)
    store_blockers(run, inputs, settings.scale_down_utilization_threshold, commitment)
    if settings.packing:
        store_packing(run, inputs, prices, commitment)
    else:
        _empty(run, *_PACKING_TABLES)


def _empty(run: Run, *tables: str) -> None:
    """So that no earlier run's rows pass for this one's."""
    for table in tables:
        nothing = f"SELECT * EXCLUDE (cluster) FROM main.{table} LIMIT 0"
        run.store(table, run.warehouse.connection.sql(nothing))
