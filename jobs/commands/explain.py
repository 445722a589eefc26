"""`hindsight explain`."""

import click

from hindsight.analysis.vpa.flags import RecommenderFlags
from hindsight.jobs import flags
from hindsight.jobs.recommend.settings import RecommendSettings
from hindsight.jobs.settings import DatabaseSettings, WindowSettings


@flags.command("explain", without=["keep_runs"])
@click.argument("workload", type=flags.TEXT, metavar="NAMESPACE/[KIND/]WORKLOAD")
def command(
    workload: str,
    settings: RecommendSettings,
    recommender: RecommenderFlags,
    window: WindowSettings,
    database: DatabaseSettings,
) -> None:
    """Why a workload's recommendations are what they are.

    \b
        hindsight explain argocd/argocd-repo-server
    """
    from hindsight.jobs.recommend.explain import print_explanation
    from hindsight.jobs.recommend.moment import recommendation_window
    from hindsight.jobs.warehouse.database import open_warehouse

    with open_warehouse(database, "read") as warehouse:
        span = recommendation_window(warehouse, window, settings)
        print_explanation(warehouse, span, recommender, settings, workload)
