"""`hindsight pull`."""

from importlib import import_module
from threading import Thread

from hindsight.jobs import flags
from hindsight.jobs.errors import InputError
from hindsight.jobs.pull.dialect import LabelSettings
from hindsight.jobs.pull.settings import PullSettings
from hindsight.jobs.pull.state.metrics import StateSettings
from hindsight.jobs.settings import DatabaseSettings, WindowSettings
from hindsight.jobs.sources.prometheus.settings import PrometheusSettings
from hindsight.jobs.tasks.settings import WorkerSettings


@flags.command("pull", without=["keep_runs", "workers"])
def command(
    source: PrometheusSettings,
    window: WindowSettings,
    labels: LabelSettings,
    state: StateSettings,
    settings: PullSettings,
    database: DatabaseSettings,
    where: WorkerSettings,
) -> None:
    """Fetch the history that is still missing from Prometheus; by default the last 14 days.

    \b
        hindsight pull --prometheus http://localhost:9090 --since 14d
    """
    if not source.prometheus:
        raise InputError("say where to pull from, like --prometheus http://localhost:9090")

    from hindsight.jobs.tasks.workers import Workers
    from hindsight.jobs.warehouse.database import open_warehouse

    # Opening the database and loading the kernels each keep one core busy for a while.
    Thread(target=import_module, args=["hindsight.jobs.pull.pull"]).start()
    with Workers(where) as workers, open_warehouse(database, "create") as warehouse:
        from hindsight.jobs.pull.prune import prune
        from hindsight.jobs.pull.pull import pull

        pull(warehouse, source, window, labels, settings, state, workers)
        prune(warehouse, settings.keep)
