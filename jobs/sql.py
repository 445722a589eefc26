"""Run a user's own SQL."""

import re

import duckdb

from hindsight.jobs.errors import InputError
from hindsight.jobs.rows import print_rows
from hindsight.jobs.settings import RowFormat
from hindsight.jobs.warehouse.database import Warehouse

_WRITES = re.compile("read-only mode|Can only (delete from|update) base table|is not an? table")


def run_statement(warehouse: Warehouse, statement: str, row_format: RowFormat) -> None:
    """Of several statements, the last one's rows are printed."""
    try:
        if not warehouse.connection.extract_statements(statement):
            raise InputError('the statement is empty. Try: hindsight sql "SHOW TABLES"')
        rows = warehouse.connection.sql(_without_ending(statement))
        if rows is not None:
            print_rows(rows, row_format)
    except duckdb.Error as error:
        if _WRITES.search(str(error)):
            raise InputError(
                "`sql` opens the database read-only. Add rows with `hindsight import`."
            ) from None
        raise InputError(str(error)) from None


def _without_ending(statement: str) -> str:
    """A relation is used as a subquery, where a semicolon before a last comment is an error."""
    text = statement.encode()
    for offset, kind in reversed(duckdb.tokenize(statement)):
        if kind != duckdb.token_type.comment and text[offset : offset + 1] != b";":
            break
        text = text[:offset]
    return text.decode()
