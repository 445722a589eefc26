"""`hindsight sql`."""

import click

from hindsight.jobs import flags
from hindsight.jobs.fleet.members import Values
from hindsight.jobs.settings import DatabaseSettings, OutputSettings
from hindsight.jobs.sql_settings import SqlSettings


@flags.command("sql", without=["keep_runs"])
@click.argument("statement", type=flags.TEXT, required=False)
def command(
    statement: str | None, settings: SqlSettings, database: DatabaseSettings, output: OutputSettings
) -> None:
    """Query the database, which is opened read-only.

    STATEMENT is SQL, the path of a .sql file, or - for standard input.

    \b
        hindsight sql "SELECT * FROM node_capacity" --format csv
        hindsight sql --list
        hindsight sql --query over-requested --param resource=memory
    """
    from hindsight.jobs.sql import reading, sql

    sql(statement, settings, reading(database), output.format)


@command.for_fleet
def _all_clusters(shared: Values, members: dict[str, Values]) -> None:
    from hindsight.jobs.fleet.sql import ask_each, fleet_connection
    from hindsight.jobs.sql import sql

    given = command.built(shared)
    statement, settings, row_format = given["statement"], given["settings"], given["output"].format
    if settings.query is None or statement or settings.file or settings.list_:
        sql(statement, settings, fleet_connection(members), row_format)
    else:
        ask_each(members, settings, row_format)
