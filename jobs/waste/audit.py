"""Audit the node groups: how low they could go, why nodes stay, and where templates mislead."""

from hindsight.jobs.warehouse.runs import Run
from hindsight.jobs.waste.audit_settings import AuditSettings
from hindsight.jobs.waste.price_settings import PriceSettings


def audit(run: Run, prices: PriceSettings, settings: AuditSettings) -> None:
    """Fill the audit's result tables. `prepare_nodes` must have run."""
    run.store("node_prices", run.warehouse.relation("pricing/node_prices"))
