"""`hindsight replay`."""

from hindsight.jobs import flags
from hindsight.jobs.replay.settings import ReplaySettings, WhySettings
from hindsight.jobs.settings import DatabaseSettings, OutputSettings, WindowSettings
from hindsight.jobs.team_settings import TeamSettings
from hindsight.jobs.waste.price_settings import PriceSettings


@flags.command("replay")
def command(
    settings: ReplaySettings,
    asked: WhySettings,
    window: WindowSettings,
    prices: PriceSettings,
    teams: TeamSettings,
    database: DatabaseSettings,
    output: OutputSettings,
) -> None:
    """What a node autoscaler would have done with other settings.

    \b
        hindsight replay --autoscaler karpenter --set consolidateAfter=15m
    """
    from hindsight.jobs.replay.replay import load, replay
    from hindsight.jobs.replay.scenarios import read_overrides
    from hindsight.jobs.replay.summary import print_scenarios, print_verdicts
    from hindsight.jobs.replay.window import replay_window
    from hindsight.jobs.warehouse.database import open_warehouse
    from hindsight.jobs.warehouse.runs import recorded_run

    read_overrides(settings.set_)  # A misspelt name is told before history is read.
    recorded = flags.recorded(settings, asked, window, prices, teams)
    with open_warehouse(database, "update") as warehouse:
        with recorded_run(warehouse, "replay", replay_window(warehouse, window), recorded) as run:
            findings = replay(run, load(run, prices), settings, [{}], teams, asked.why)
        if asked.why is None:
            print_scenarios(run, findings, output.format, compared=False)
        else:
            print_verdicts(run, findings.replayed[-1].first.verdicts, asked.why, output.format)
