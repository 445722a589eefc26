"""`hindsight demo`."""

from hindsight.jobs import flags
from hindsight.jobs.settings import DatabaseSettings


@flags.command("demo")
def command(database: DatabaseSettings) -> None:
    """Do the whole job on a built-in, synthetic two-week cluster.

    \b
        hindsight demo --out out/
    """
    from hindsight.jobs.demo.cluster import create_demo_database

    create_demo_database(database)
