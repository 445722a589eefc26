"""`hindsight sql`."""

import click

from hindsight.jobs import flags
from hindsight.jobs.settings import DatabaseSettings, OutputSettings


@flags.command("sql")
@click.argument("statement")
def command(statement: str, database: DatabaseSettings, output: OutputSettings) -> None:
    """Query the database, which is opened read-only.

    \b
        hindsight sql "SELECT * FROM node_capacity" --format csv
    """
    from hindsight.jobs.sql import run_statement
    from hindsight.jobs.warehouse.database import open_warehouse

    with open_warehouse(database, "read") as warehouse:
        run_statement(warehouse, statement, output.format)
