"""Run a user's own SQL, or a ready-made question."""

import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import duckdb

from hindsight.jobs.console import log
from hindsight.jobs.errors import InputError, suggest
from hindsight.jobs.questions import all_questions, question_named
from hindsight.jobs.rows import print_records, print_rows
from hindsight.jobs.settings import DatabaseSettings, RowFormat
from hindsight.jobs.sources.files.text import read_text
from hindsight.jobs.sql_settings import SqlSettings
from hindsight.jobs.warehouse.database import open_warehouse

Connecting = AbstractContextManager[duckdb.DuckDBPyConnection]

_WRITES = re.compile("read-only mode|Can only (delete from|update) base table|is not an? table")
_PATH = re.compile(r"(?!\s*(select|from|with)\s)[^\n]*\.sql", re.IGNORECASE)
_NO_ROWS = (
    "No rows: either nothing fits, or the tables that it reads are not filled yet. "
    "`hindsight run` fills them, and `hindsight sql --query warnings` shows what it skipped."
)
_TRY = 'Try: hindsight sql "SHOW TABLES", or hindsight sql --list'


def sql(
    statement: str | None, settings: SqlSettings, database: Connecting, row_format: RowFormat
) -> None:
    ways = (statement, settings.file, settings.query, settings.list_ or None)
    if sum(way is not None for way in ways) > 1:
        raise InputError("give only one of a statement, --file, --query and --list.")
    if settings.list_:
        print_records([question.described() for question in all_questions()], row_format)
        return
    parameters: Mapping[str, object] = settings.parameters()
    if settings.query is not None:
        question = question_named(settings.query)
        parameters = question.parameters(parameters)
        # Its rows are read twice: to print them, and to see whether there are any.
        text = f"CREATE TEMP TABLE answer AS {_without_ending(question.statement)}; FROM answer"
    else:
        text = _read(statement, settings.file)
    with answer(database, text, parameters) as rows:
        if rows is not None:
            print_rows(rows, row_format)
            if settings.query is not None and not rows.limit(1).fetchall():
                log.info(_NO_ROWS)


def _read(statement: str | None, file: Path | None) -> str:
    if statement is not None and _PATH.fullmatch(statement):
        file = Path(statement)
    elif statement not in (None, "-"):
        return str(statement)
    if file not in (None, Path("-")):
        return read_text(Path(str(file)))
    if statement is None and file is None and sys.stdin.isatty():
        raise InputError(f"give a statement, a file or a question. {_TRY}")
    with tempfile.NamedTemporaryFile(prefix="hindsight-") as copy:
        shutil.copyfileobj(sys.stdin.buffer, copy)
        copy.flush()
        return read_text(Path(copy.name), "standard input")


@contextmanager
def reading(database: DatabaseSettings) -> Iterator[duckdb.DuckDBPyConnection]:
    with open_warehouse(database, "read") as warehouse:
        yield warehouse.connection


@contextmanager
def answer(
    database: Connecting, text: str, parameters: Mapping[str, object]
) -> Iterator[duckdb.DuckDBPyRelation | None]:
    """The rows of the last statement, if it gives any. They last as long as the block."""
    with database as connection:
        try:
            yield _last_rows(connection, text, parameters)
        except duckdb.OutOfMemoryException as error:
            cause = str(error).splitlines()[0]
            raise InputError(f"{cause}. Give a higher --memory-limit, or ask for less.") from None
        except duckdb.Error as error:
            if _WRITES.search(str(error)):
                raise InputError(
                    "the database is opened read-only here. Add rows with `hindsight import`."
                ) from None
            raise InputError(str(error)) from None


def _last_rows(
    connection: duckdb.DuckDBPyConnection, text: str, parameters: Mapping[str, object]
) -> duckdb.DuckDBPyRelation | None:
    if not (statements := connection.extract_statements(text)):
        raise InputError(f"the statement is empty. {_TRY}")
    named = {name for statement in statements for name in statement.named_parameters}
    for name in sorted(parameters.keys() - named):
        raise InputError(f"the statement has no ${name}.{suggest(name, named)}")
    for name in sorted(named - parameters.keys()):
        raise InputError(f"${name} has no value. Give one, as in --param {name}=VALUE.")
    rows = None
    for statement in statements:
        own = {name: parameters[name] for name in statement.named_parameters}
        rows = connection.sql(_without_ending(statement.query), params=own or None)
    return rows


def _without_ending(statement: str) -> str:
    """A relation is used as a subquery, where a semicolon before a last comment is an error."""
    text = statement.encode()
    for offset, kind in reversed(duckdb.tokenize(statement)):
        if kind != duckdb.token_type.comment and text[offset : offset + 1] != b";":
            break
        text = text[:offset]
    return text.decode()
