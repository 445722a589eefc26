"""`hindsight replay`."""

from hindsight.analysis.vpa.flags import RecommenderFlags
from hindsight.jobs import flags
from hindsight.jobs.recommend.settings import RecommendSettings
from hindsight.jobs.recording import as_recorded
from hindsight.jobs.replay.settings import AutoscalerSettings, ReplaySettings, WhySettings
from hindsight.jobs.settings import DatabaseSettings, OutputSettings, WindowSettings
from hindsight.jobs.tasks.settings import WorkerSettings
from hindsight.jobs.team_settings import TeamSettings
from hindsight.jobs.waste.audit_settings import TaintSettings
from hindsight.jobs.waste.price_settings import PriceSettings


@flags.command("replay", without=["committed_spend", "at"])
def command(
    cluster: AutoscalerSettings,
    settings: ReplaySettings,
    asked: WhySettings,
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
    """What a node autoscaler and VPA would have done with other settings.

    \b
        hindsight replay --autoscaler karpenter --set consolidateAfter=15m
    """
    from hindsight.jobs.replay.replay import Request, load, replay
    from hindsight.jobs.replay.summary import print_scenarios
    from hindsight.jobs.replay.why import print_verdicts
    from hindsight.jobs.replay.window import replay_window
    from hindsight.jobs.tasks.workers import Workers
    from hindsight.jobs.warehouse.database import open_warehouse
    from hindsight.jobs.warehouse.runs import recorded_run

    request = Request.of(cluster, settings, recommender, feeding)
    groups = (cluster, settings, asked, window, prices, teams, taints, feeding, recommender)
    recorded = as_recorded(*groups)
    with Workers(where) as workers, open_warehouse(database, "update") as warehouse:
        span = replay_window(warehouse, window)
        with recorded_run(warehouse, "replay", span, recorded, workers=workers) as run:
            history = load(run, prices, taints.startup_taint)
            findings = replay(run, history, request, teams, why=asked.why)
        if asked.why is None:
            print_scenarios(run, findings, output.format, compared=False)
        else:
            print_verdicts(run, findings.replayed[-1].first.verdicts, asked.why, output.format)
