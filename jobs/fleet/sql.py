"""One connection over all of a fleet's databases."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

import duckdb
import pyarrow as pa

from hindsight import queries
from hindsight.jobs.chosen_run import chosen_run
from hindsight.jobs.console import as_known, log
from hindsight.jobs.errors import HindsightError, SourceError
from hindsight.jobs.fleet.accounts import together
from hindsight.jobs.fleet.members import Values
from hindsight.jobs.phrases import listed
from hindsight.jobs.places import on_disk
from hindsight.jobs.questions import question_named
from hindsight.jobs.rows import print_rows
from hindsight.jobs.settings import DatabaseSettings, RowFormat
from hindsight.jobs.sql_settings import SqlSettings
from hindsight.jobs.warehouse.database import Warehouse, explained, keep_within, open_warehouse
from hindsight.queries import identifier, literal
from hindsight.reports.fleet import Standing, create_tables, standing_of
from hindsight.reports.results import Results

_SCHEMAS = ("main", "history")


@contextmanager
def each_database(members: Mapping[str, Values]) -> Iterator[dict[str, Warehouse | HindsightError]]:
    """Open for reading. If some cannot be, that is raised after the block has done the rest."""
    with ExitStack() as stack:
        opened: dict[str, Warehouse | HindsightError] = {}
        for name, values in members.items():
            try:
                db = stack.enter_context(on_disk({"db": values["db"]}))["db"]
                settings = DatabaseSettings(
                    db, values["cluster"], memory_limit=values["memory_limit"]
                )
                opened[name] = stack.enter_context(open_warehouse(settings, "read"))
            except HindsightError as error:
                opened[name] = error
        missing = {name: e for name, e in opened.items() if isinstance(e, HindsightError)}
        if len(missing) == len(members):
            raise together(missing)
        yield opened
        if missing:
            raise SourceError(f"these rows leave out some clusters.\n{together(missing)}")


@contextmanager
def fleet_connection(members: Mapping[str, Values]) -> Iterator[duckdb.DuckDBPyConnection]:
    """Each public table is a view of all clusters' rows, under their names in the fleet."""
    with each_database(members) as opened, duckdb.connect() as connection:
        connection.execute("SET TimeZone = 'UTC'; SET autoinstall_known_extensions = false")
        create_tables(connection, [_standing(name, each) for name, each in opened.items()])
        _warn_of_doubts(connection)
        warehouses = {name: each for name, each in opened.items() if isinstance(each, Warehouse)}
        first = next(iter(warehouses.values()))
        keep_within(connection, first.settings.memory)
        tables = {s: first.rows("warehouse/public_tables", schema=s) for s in _SCHEMAS}
        for number, warehouse in enumerate(warehouses.values()):
            path = literal(str(warehouse.settings.db.absolute()))
            warehouse.connection.close()
            connection.execute(f"ATTACH {path} AS cluster_{number} (TYPE duckdb, READ_ONLY)")
        for schema, rows in tables.items():
            connection.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")
            for table in (f"{schema}.{identifier(row['name'])}" for row in rows):
                parts = (
                    f"SELECT * REPLACE ({literal(name)} AS cluster) FROM cluster_{number}.{table}"
                    for number, name in enumerate(warehouses)
                )
                connection.execute(f"CREATE VIEW {table} AS {' UNION ALL '.join(parts)}")
        connection.execute(queries.load("migrations/001/50_macros"))
        yield connection


def ask_each(members: Mapping[str, Values], settings: SqlSettings, row_format: RowFormat) -> None:
    """A ready-made question is about one cluster, so each answers it by itself."""
    question = question_named(str(settings.query))
    parameters = question.parameters(settings.parameters())
    with each_database(members) as opened, duckdb.connect() as connection:
        parts = []
        for name, warehouse in opened.items():
            if isinstance(warehouse, Warehouse):
                rows = warehouse.relation(
                    f"questions/{question.name}", **parameters
                ).to_arrow_table()
                parts.append(rows.add_column(0, "cluster", pa.repeat(name, len(rows))))
        connection.execute("SET TimeZone = 'UTC'")
        print_rows(connection.from_arrow(pa.concat_tables(parts)), row_format)


def _standing(name: str, opened: Warehouse | HindsightError) -> Standing:
    try:
        if isinstance(opened, HindsightError):
            raise opened
        with explained(opened.settings.db):
            return standing_of(name, Results(opened.rows, chosen_run(opened)))
    except HindsightError as error:
        return Standing.failed(name, as_known(str(error)))


def _warn_of_doubts(connection: duckdb.DuckDBPyConnection) -> None:
    if names := [name for (name,) in connection.execute(queries.load("fleet/doubted")).fetchall()]:
        log.warning(
            "Before you add clusters up, see `problem` and `caveats` in fleet_clusters for "
            f"{listed(names)}."
        )
