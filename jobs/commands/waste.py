"""`hindsight waste`."""

from hindsight.jobs import flags
from hindsight.jobs.recording import as_recorded
from hindsight.jobs.settings import DatabaseSettings, OutputSettings, WindowSettings
from hindsight.jobs.team_settings import TeamSettings
from hindsight.jobs.waste.audit_settings import AuditSettings
from hindsight.jobs.waste.price_settings import PriceSettings
from hindsight.jobs.waste.settings import LedgerSettings


@flags.command("waste")
def command(
    window: WindowSettings,
    prices: PriceSettings,
    teams: TeamSettings,
    ledger: LedgerSettings,
    node_groups: AuditSettings,
    database: DatabaseSettings,
    output: OutputSettings,
) -> None:
    """Where the nodes' capacity and the money go.

    \b
        hindsight waste --since 7d --shared-namespace kube-system
    """
    from hindsight.jobs.warehouse.database import open_warehouse
    from hindsight.jobs.warehouse.runs import recorded_run
    from hindsight.jobs.warehouse.windows import analysis_window
    from hindsight.jobs.waste.ledger_summary import print_ledger
    from hindsight.jobs.waste.waste import waste

    with open_warehouse(database, "update") as warehouse:
        recorded = as_recorded(window, prices, teams, ledger, node_groups)
        with recorded_run(warehouse, "waste", analysis_window(warehouse, window), recorded) as run:
            waste(run, prices, teams, ledger, node_groups)
        print_ledger(run, prices, output.format)
