"""`hindsight recommend`."""

from pathlib import Path

import click

from hindsight.analysis.vpa.flags import RecommenderFlags
from hindsight.jobs import flags
from hindsight.jobs.recommend.settings import RecommendSettings
from hindsight.jobs.recording import as_recorded
from hindsight.jobs.settings import DatabaseSettings, OutputSettings, WindowSettings
from hindsight.jobs.tasks.settings import WorkerSettings
from hindsight.jobs.team_settings import TeamSettings


@flags.command("recommend", without=["workers"])
@click.option(
    "--write-checkpoints",
    type=click.Path(path_type=Path, dir_okay=False),
    envvar="HINDSIGHT_WRITE_CHECKPOINTS",
    metavar="FILE",
    help="Also write VPA checkpoints for `kubectl apply`, so that a new VPA starts warm.",
)
def command(
    write_checkpoints: Path | None,
    settings: RecommendSettings,
    recommender: RecommenderFlags,
    window: WindowSettings,
    teams: TeamSettings,
    database: DatabaseSettings,
    output: OutputSettings,
    where: WorkerSettings,
) -> None:
    """What VPA would recommend for each container.

    \b
        hindsight recommend --target-cpu-percentile=0.95 --format csv
    """
    from hindsight.jobs.recommend.moment import recommendation_window
    from hindsight.jobs.recommend.recommend import recommend
    from hindsight.jobs.recommend.summary import print_summary
    from hindsight.jobs.rows import print_rows
    from hindsight.jobs.tasks.workers import Workers
    from hindsight.jobs.warehouse.database import open_warehouse
    from hindsight.jobs.warehouse.runs import recorded_run

    with Workers(where) as workers, open_warehouse(database, "update") as warehouse:
        span = recommendation_window(warehouse, window, settings)
        recorded = as_recorded(settings, recommender, window, teams)
        with recorded_run(warehouse, "recommend", span, recorded, workers=workers) as run:
            recommend(run, recommender, settings, teams, checkpoint_file=write_checkpoints)
        if output.format == "table":
            print_summary(warehouse)
        else:
            print_rows(warehouse.relation("recommend/latest"), output.format)
