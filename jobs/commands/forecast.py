"""`hindsight forecast`."""

from hindsight.jobs import flags
from hindsight.jobs.forecast.settings import ForecastSettings
from hindsight.jobs.recording import as_recorded
from hindsight.jobs.settings import DatabaseSettings, OutputSettings, WindowSettings
from hindsight.jobs.team_settings import TeamSettings
from hindsight.jobs.waste.audit_settings import TaintSettings
from hindsight.jobs.waste.price_settings import PriceSettings
from hindsight.jobs.waste.settings import LedgerSettings


@flags.command("forecast", without=["committed_spend"])
def command(
    settings: ForecastSettings,
    window: WindowSettings,
    prices: PriceSettings,
    teams: TeamSettings,
    ledger: LedgerSettings,
    taints: TaintSettings,
    database: DatabaseSettings,
    output: OutputSettings,
) -> None:
    """Requests, usage, nodes and cost in 30 and 90 days, and when a limit is reached.

    \b
        hindsight forecast --growth 20%
    """
    from hindsight.jobs.forecast.forecast import forecast
    from hindsight.jobs.rows import print_rows
    from hindsight.jobs.warehouse.database import open_warehouse
    from hindsight.jobs.warehouse.runs import recorded_run
    from hindsight.jobs.warehouse.windows import analysis_window
    from hindsight.jobs.waste.waste import account

    recorded = as_recorded(settings, window, prices, teams, ledger, taints)
    with open_warehouse(database, "update") as warehouse:
        span = analysis_window(warehouse, window)
        with recorded_run(warehouse, "forecast", span, recorded) as run:
            account(run, prices, teams, ledger, taints.startup_taint)
            forecast(run, settings, window.start or (span.start if window.since else None))
        rows = warehouse.connection.table("main.forecasts")
        print_rows(rows, output.format, warehouse.relation("forecast/summary"))
