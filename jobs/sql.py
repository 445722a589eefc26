"""Run a user's own SQL."""

import duckdb

from hindsight.jobs.errors import InputError
from hindsight.jobs.rows import print_rows
from hindsight.jobs.settings import RowFormat
from hindsight.jobs.warehouse.database import Warehouse


def run_statement(warehouse: Warehouse, statement: str, row_format: RowFormat) -> None:
    if not statement.strip():
        raise InputError('the statement is empty. Try: hindsight sql "SHOW TABLES"')
    try:
        rows = warehouse.connection.sql(statement)
        if rows is not None:
            print_rows(rows, row_format)
    except duckdb.Error as error:
        if "read-only mode" in str(error):
            raise InputError(
                "`sql` opens the database read-only. Add rows with `hindsight import`."
            ) from None
        raise InputError(str(error)) from None
