"""Charge the ledger's window to workloads and teams."""

from hindsight.jobs.warehouse.runs import Run
from hindsight.jobs.waste.ledger_totals import Measured
from hindsight.jobs.waste.settings import LedgerSettings


def charge_teams(run: Run, measured: Measured, settings: LedgerSettings) -> None:
    """Fill `workload_costs` and `team_costs`."""
    warehouse = run.warehouse
    with warehouse.lend(day_totals=measured.by_day):
        warehouse.execute("teams/charges", shared_namespaces=list(settings.shared_namespace))
    for table in ("workload_costs", "team_costs"):
        run.store(table, warehouse.relation(f"teams/{table}"))
