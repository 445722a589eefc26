"""`hindsight sweep`."""

from hindsight.analysis.vpa.flags import RecommenderFlags
from hindsight.jobs import flags
from hindsight.jobs.recommend.settings import RecommendSettings
from hindsight.jobs.recording import as_recorded
from hindsight.jobs.replay.settings import (
    AutoscalerSettings,
    ChoiceSettings,
    GridSettings,
    ReplaySettings,
)
from hindsight.jobs.settings import DatabaseSettings, OutputSettings, WindowSettings
from hindsight.jobs.tasks.settings import WorkerSettings
from hindsight.jobs.team_settings import TeamSettings
from hindsight.jobs.waste.audit_settings import TaintSettings
from hindsight.jobs.waste.price_settings import PriceSettings


@flags.command("sweep", without=["committed_spend", "at"])
def command(
    varied: GridSettings,
    cluster: AutoscalerSettings,
    settings: ReplaySettings,
    choice: ChoiceSettings,
    window: WindowSettings,
    prices: PriceSettings,
    teams: TeamSettings,
    taints: TaintSettings,
    database: DatabaseSettings,
    output: OutputSettings,
    where: WorkerSettings,
    feeding: RecommendSettings,
    recommender: RecommenderFlags,
) -> None:
    """Replay a grid of settings, weigh cost against churn, and recommend one.

    \b
        hindsight sweep --vary consolidateAfter=0s,5m,30m --max-evictions-per-day 200
    """
    from hindsight.jobs.replay.replay import Request, load, replay
    from hindsight.jobs.replay.summary import print_scenarios
    from hindsight.jobs.replay.window import replay_window
    from hindsight.jobs.tasks.workers import Workers
    from hindsight.jobs.warehouse.database import open_warehouse
    from hindsight.jobs.warehouse.runs import recorded_run

    request = Request.of(cluster, settings, recommender, feeding, varied.vary)
    groups = (
        varied,
        cluster,
        settings,
        choice,
        window,
        prices,
        teams,
        taints,
        feeding,
        recommender,
    )
    recorded = as_recorded(*groups)
    with Workers(where) as workers, open_warehouse(database, "update") as warehouse:
        span = replay_window(warehouse, window)
        with recorded_run(warehouse, "sweep", span, recorded, workers=workers) as run:
            findings = replay(run, load(run, prices, taints.startup_taint), request, teams, choice)
        print_scenarios(run, findings, output.format, compared=True)
