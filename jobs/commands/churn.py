"""`hindsight churn`."""

from hindsight.jobs import flags
from hindsight.jobs.churn.settings import ChurnSettings
from hindsight.jobs.recording import as_recorded
from hindsight.jobs.settings import DatabaseSettings, OutputSettings, WindowSettings
from hindsight.jobs.team_settings import TeamSettings
from hindsight.jobs.waste.audit_settings import TaintSettings
from hindsight.jobs.waste.price_settings import PriceSettings


@flags.command("churn", without=["committed_spend"])
def command(
    settings: ChurnSettings,
    window: WindowSettings,
    prices: PriceSettings,
    teams: TeamSettings,
    taints: TaintSettings,
    database: DatabaseSettings,
    output: OutputSettings,
) -> None:
    """How much nodes really came and went, and why.

    \b
        hindsight churn --since 7d
    """
    from hindsight.jobs.churn.churn import churn
    from hindsight.jobs.churn.summary import print_churn
    from hindsight.jobs.warehouse.database import open_warehouse
    from hindsight.jobs.warehouse.runs import recorded_run
    from hindsight.jobs.warehouse.windows import analysis_window

    recorded = as_recorded(settings, window, prices, teams, taints)
    with open_warehouse(database, "update") as warehouse:
        with recorded_run(warehouse, "churn", analysis_window(warehouse, window), recorded) as run:
            churn(run, prices, teams, settings, taints.startup_taint)
        print_churn(run, output.format)
