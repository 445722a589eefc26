"""`hindsight demo`."""

from hindsight.jobs import flags
from hindsight.jobs.run_settings import ReportSettings
from hindsight.jobs.settings import DatabaseSettings


@flags.command("demo")
def command(report: ReportSettings, database: DatabaseSettings) -> None:
    """Do the whole job on a built-in, synthetic two-week cluster.

    \b
        hindsight demo --out out/
    """
    from hindsight.jobs.demo.demo import demo

    demo(database, report.out)
