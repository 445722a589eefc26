"""`hindsight backtest`."""

from hindsight.analysis.vpa.flags import RecommenderFlags
from hindsight.jobs import flags
from hindsight.jobs.advice.settings import AdviceSettings
from hindsight.jobs.backtest.settings import BacktestSettings
from hindsight.jobs.recommend.settings import RecommendSettings
from hindsight.jobs.recording import as_recorded
from hindsight.jobs.settings import DatabaseSettings, OutputSettings, WindowSettings
from hindsight.jobs.tasks.settings import WorkerSettings
from hindsight.jobs.team_settings import TeamSettings
from hindsight.jobs.waste.price_settings import PriceSettings


@flags.command("backtest", without=["committed_spend"])
def command(
    settings: BacktestSettings,
    advice: AdviceSettings,
    recommend: RecommendSettings,
    recommender: RecommenderFlags,
    window: WindowSettings,
    prices: PriceSettings,
    teams: TeamSettings,
    database: DatabaseSettings,
    output: OutputSettings,
    where: WorkerSettings,
) -> None:
    """Score ways of sizing on the stored past, and fill `advice` from the best.

    \b
        hindsight backtest --since 30d --format csv
    """
    from hindsight.jobs.advice.advice import advise
    from hindsight.jobs.advice.summary import print_advice
    from hindsight.jobs.backtest.backtest import backtest
    from hindsight.jobs.backtest.summary import print_summary
    from hindsight.jobs.rows import print_rows
    from hindsight.jobs.tasks.workers import Workers
    from hindsight.jobs.warehouse.database import open_warehouse
    from hindsight.jobs.warehouse.runs import recorded_run
    from hindsight.jobs.warehouse.windows import analysis_window

    with Workers(where) as workers, open_warehouse(database, "update") as warehouse:
        span = analysis_window(warehouse, window)
        recorded = as_recorded(settings, advice, recommend, recommender, window, prices, teams)
        with recorded_run(warehouse, "backtest", span, recorded, workers=workers) as run:
            backtest(run, settings, recommender, recommend, teams)
            advise(run, advice, teams, prices, experiment=True)
        if output.format == "table":
            print_summary(warehouse)
            print()
            print_advice(warehouse)
        else:
            print_rows(warehouse.relation("backtest/latest"), output.format)
