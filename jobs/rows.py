"""Write rows to standard output, as a table for people or in a format for programs."""

import shutil
import sys
import tempfile
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from pathlib import Path

from duckdb import DuckDBPyRelation

from hindsight.jobs.errors import InputError
from hindsight.jobs.settings import RowFormat
from hindsight.queries import identifier, literal

_COPY_OPTIONS = {
    "csv": "FORMAT csv, HEADER",
    "json": "FORMAT json, ARRAY",
    "parquet": "FORMAT parquet, COMPRESSION zstd",
}
_MOST_TABLE_ROWS = 2000


def print_rows(
    rows: DuckDBPyRelation, row_format: RowFormat, summary: DuckDBPyRelation | None = None
) -> None:
    """`summary` stands in for the rows in a table, where all their columns would not fit."""
    if row_format == "table":
        _print_table(rows if summary is None else summary)
        return
    if row_format == "parquet" and sys.stdout.isatty():
        raise InputError("Parquet is binary. Send it to a file: --format parquet > rows.parquet")
    columns = "*"
    if row_format != "parquet":
        columns = ", ".join(
            f"{_as_text(f'#{position}', str(kind), row_format)} AS {identifier(name)}"
            for position, (name, kind) in enumerate(zip(rows.columns, rows.types, strict=True), 1)
        )
    with tempfile.TemporaryDirectory(prefix="hindsight-") as folder:
        path = Path(folder, "rows")
        target = f"{literal(str(path))} ({_COPY_OPTIONS[row_format]})"
        rows.query("_printed", f"COPY (SELECT {columns} FROM _printed) TO {target}")
        sys.stdout.flush()
        with path.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
        sys.stdout.buffer.flush()


def _as_text(column: str, kind: str, row_format: RowFormat) -> str:
    if kind == "TIMESTAMP WITH TIME ZONE":
        return f"replace(replace({column}::VARCHAR, ' ', 'T'), '+00', 'Z')"
    if kind == "VARCHAR" and row_format == "csv":
        # A spreadsheet would run these as formulas. `import` takes the apostrophe off again.
        is_formula = rf"regexp_matches({column}, '^''*[=+\-@\t\r]')"
        is_number = f"try_cast({column} AS DOUBLE) IS NOT NULL"
        return f"if({is_formula} AND NOT {is_number}, '''' || {column}, {column})"
    if kind in ("DOUBLE", "FLOAT") and row_format == "json":
        return f"if(isfinite({column}), {column}, NULL)"  # JSON has no NaN or infinity.
    return column


def _print_table(rows: DuckDBPyRelation) -> None:
    values = rows.limit(_MOST_TABLE_ROWS + 1).fetchall()
    print_table(rows.columns, values[:_MOST_TABLE_ROWS])
    if len(values) > _MOST_TABLE_ROWS:
        print(f"Only the first {_MOST_TABLE_ROWS:,} rows are shown; --format csv gives them all.")


def print_table(names: Sequence[str], values: Sequence[Sequence[object]]) -> None:
    """Aligned columns. Nothing is cut short or wrapped, so a line can be searched and pasted."""
    from rich.cells import cell_len

    lines = [list(names), *([_cell(value) for value in row] for row in values)]
    widths = [max(cell_len(line[column]) for line in lines) for column in range(len(names))]
    numeric = [
        any(isinstance(row[column], int | float | Decimal) for row in values)
        for column in range(len(names))
    ]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = zip(line, gaps, numeric, strict=True)
        print("  ".join(gap + cell if right else cell + gap for cell, gap, right in cells).rstrip())


def _cell(value: object) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, float):
        return f"{value:.6g}" if abs(value) < 1e5 else f"{value:.0f}"
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    # Control characters in a name could otherwise steer the terminal.
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))
