"""`hindsight doctor`."""

from hindsight.jobs import flags
from hindsight.jobs.pull.dialect import LabelSettings
from hindsight.jobs.pull.state.metrics import StateSettings
from hindsight.jobs.settings import DatabaseSettings, OutputSettings, WindowSettings
from hindsight.jobs.sources.prometheus.settings import PrometheusSettings


@flags.command("doctor", without=["keep_runs"])
def command(
    source: PrometheusSettings,
    window: WindowSettings,
    labels: LabelSettings,
    state: StateSettings,
    database: DatabaseSettings,
    output: OutputSettings,
) -> None:
    """Say what a Prometheus has and lacks, and how to mend it; without one, what was pulled.

    \b
        hindsight doctor --prometheus http://localhost:9090
    """
    from hindsight.jobs.doctor.doctor import examine, print_findings, show_coverage

    if source.prometheus:
        print_findings(examine(source, window, labels, state, database.cluster), output.format)
    else:
        show_coverage(database, window, output.format)
