"""interface.txt lists what docs/compatibility.md promises. What was released is never taken out."""

import inspect
from itertools import groupby
from pathlib import Path

import click
import duckdb
import pytest

from hindsight.jobs import api, cli, errors
from hindsight.jobs.check.check import Verdict
from hindsight.jobs.doctor.finding import Finding
from hindsight.jobs.importing import files
from hindsight.jobs.questions import all_questions
from hindsight.jobs.replay.names import FAMILIES
from hindsight.reports import metrics
from hindsight.reports.fleet import create_tables

PROMISED = Path(__file__).with_name("interface.txt")
COLUMNS = """
    SELECT
        'table ' || schema_name || '.' || table_name,
        column_name || ':' || replace(replace(data_type, 'TIMESTAMP WITH TIME ZONE', 'TZ'), ' ', '')
    FROM duckdb_columns()
    WHERE NOT internal AND (schema_name = 'main' OR (schema_name, column_index) = ('history', 1))
    UNION ALL
    SELECT 'macros', function_name || '/' || len(parameters)
    FROM duckdb_functions() WHERE NOT internal AND schema_name = 'main'
"""
EXIT_CODES = {
    "breach": errors.Breach.exit_code,
    "bad-input": errors.InputError.exit_code,
    "source-failed": errors.SourceError.exit_code,
    "own-fault": errors.InternalError.exit_code,
    "interrupted": cli._INTERRUPTED,
}


def of_command(command):
    thing = f"command {command.name}"
    arguments = [param for param in command.params if isinstance(param, click.Argument)]
    yield from ((thing, f"argument-{place}") for place, _ in enumerate(arguments, 1))
    for option in (param for param in command.params if param not in arguments):
        choices = option.type.choices if isinstance(option.type, click.Choice) else ()
        for flag in (*option.opts, *option.secondary_opts):
            yield thing, flag + "..." * option.multiple
            yield from ((thing, f"{flag}={choice}") for choice in choices)
        if option.envvar:
            yield "environment", option.envvar


def of_api():
    yield from api.__all__
    for name, method in inspect.getmembers(api.Database, inspect.isfunction):
        for parameter in list(inspect.signature(method).parameters.values())[1:]:
            is_optional = parameter.default is not parameter.empty
            yield f"Database.{name}({parameter.name}{'=' * is_optional})"


def offered(database):
    """Pairs of a thing and one of its parts."""
    yield from of_command(cli.main)
    for name in cli.main.list_commands(None):
        yield from of_command(cli.main.get_command(None, name))
    with duckdb.connect(database, read_only=True) as stored, duckdb.connect() as fleet:
        create_tables(fleet, [])
        yield from (pair for each in (stored, fleet) for pair in each.sql(COLUMNS).fetchall())
    for question in all_questions():
        yield "questions", question.name
        yield from (("questions", f"{question.name}.{name}") for name in question.defaults)
    parts = {
        "api": of_api(),
        "columns of check": Verdict._fields,
        "columns of doctor": Finding._fields,
        "exit codes": (f"{meaning}={code}" for meaning, code in EXIT_CODES.items()),
        "kinds of import": (*files._TABLES, *files._FORMATS),
        "metrics": metrics._HELP,
        **{f"settings of {owner}": family.names for owner, family in FAMILIES.items()},
    }
    yield from ((thing, part) for thing, own in parts.items() for part in own)


def as_lines(pairs):
    things = groupby(sorted(pairs), key=lambda pair: pair[0])
    return "\n".join(f"{thing}: {' '.join(part for _, part in own)}" for thing, own in things)


@pytest.fixture(scope="module")
def interfaces(empty_database):
    lines = (line.partition(": ") for line in PROMISED.read_text().splitlines())
    promised = {(thing, part) for thing, _, parts in lines for part in parts.split()}
    return promised, set(offered(empty_database))


def test_all_that_was_promised_is_still_there(interfaces):
    promised, today = interfaces
    if gone := promised - today:
        pytest.fail(f"Users rely on these:\n{as_lines(gone)}")


def test_nothing_is_offered_by_accident(interfaces):
    promised, today = interfaces
    if new := today - promised:
        pytest.fail(f"Keep these private, or append the lines to {PROMISED.name}:\n{as_lines(new)}")


def test_a_twin_in_history_has_a_run_id_and_then_its_tables_columns(empty_database):
    with duckdb.connect(empty_database, read_only=True) as stored:
        rows = stored.sql(
            """SELECT
                (schema_name, table_name), list((column_name, data_type) ORDER BY column_index)
            FROM duckdb_columns() GROUP BY ALL"""
        ).fetchall()
    columns = dict(rows)
    twins = [table for schema, table in columns if schema == "history"]
    assert "recommendations" in twins
    for table in twins:
        assert columns["history", table] == [("run_id", "BIGINT"), *columns["main", table]]
