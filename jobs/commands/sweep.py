"""`hindsight sweep`."""

from hindsight.jobs import flags
from hindsight.jobs.replay.settings import GridSettings, ReplaySettings
from hindsight.jobs.settings import DatabaseSettings, OutputSettings, WindowSettings
from hindsight.jobs.team_settings import TeamSettings
from hindsight.jobs.waste.price_settings import PriceSettings


@flags.command("sweep")
def command(
    varied: GridSettings,
    settings: ReplaySettings,
    window: WindowSettings,
    prices: PriceSettings,
    teams: TeamSettings,
    database: DatabaseSettings,
    output: OutputSettings,
) -> None:
    """Replay a grid of settings, and weigh each one's cost against its churn.

    \b
        hindsight sweep --vary consolidateAfter=0s,5m,30m --vary priceImprovement=0,0.1,0.3
    """
    from hindsight.jobs.replay.replay import load, replay
    from hindsight.jobs.replay.scenarios import default_grid, read_grid, read_overrides
    from hindsight.jobs.replay.summary import print_scenarios
    from hindsight.jobs.replay.window import replay_window
    from hindsight.jobs.warehouse.database import open_warehouse
    from hindsight.jobs.warehouse.runs import recorded_run

    overrides = read_overrides(settings.set_)
    grid = read_grid(varied.vary) if varied.vary else default_grid(overrides)
    recorded = flags.recorded(varied, settings, window, prices, teams)
    with open_warehouse(database, "update") as warehouse:
        with recorded_run(warehouse, "sweep", replay_window(warehouse, window), recorded) as run:
            findings = replay(run, load(run, prices), settings, grid, teams)
        print_scenarios(run, findings, output.format, compared=True)
