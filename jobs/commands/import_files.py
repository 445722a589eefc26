"""`hindsight import`."""

from pathlib import Path

import click

from hindsight.jobs import flags
from hindsight.jobs.settings import DatabaseSettings


@flags.command("import")
@click.argument("table")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
def command(table: str, files: tuple[Path, ...], database: DatabaseSettings) -> None:
    """Read history, prices or manifests from files.

    \b
        hindsight import usage usage.parquet
    """
    from hindsight.jobs.import_files import import_files

    import_files(database, table, files)
