"""Delimited text: find its header and separator, and leave the rows to DuckDB."""

import csv
import re
from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

import duckdb

from hindsight.analysis.units import plural
from hindsight.jobs.console import log
from hindsight.jobs.errors import InputError
from hindsight.jobs.sources.files.column_map import folded
from hindsight.jobs.sources.files.raw_table import RawTable
from hindsight.jobs.sources.files.saved import SavedFile
from hindsight.jobs.sources.files.text import MOST_LINE_BYTES, line_blocks, shown
from hindsight.queries import literal

MOST_COLUMNS = 1000

_MOST_TITLE_LINES = 50
_SEPARATORS = ",;\t|"
_BLANK_LINE = re.compile(r"\n[ \t\xa0,;|]+(?=\n)")


class _Header(NamedTuple):
    known: int
    line: int
    separator: str
    cells: list[str]


class CsvTable(RawTable):
    guards_formulas = True

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        file: SavedFile,
        relation: str,
        known: Collection[str],
    ) -> None:
        """Take the first line that has most of the known names that any line has."""
        super().__init__(connection, file, relation)
        lines = self.file.head.split("\n")[:_MOST_TITLE_LINES]
        readings = [_as_header(line, number, known) for number, line in enumerate(lines, 1)]
        most = max(reading.known for reading in readings)
        if not most:
            raise InputError(
                f"{self.file.name} has no header that names the table's columns; it starts with "
                f"{shown(self.file.head.strip().splitlines()[0])}. Give CSV with a header line, "
                "JSON or Parquet. --map COLUMN=THEIRS reads columns that have other names."
            )
        self.header = next(reading for reading in readings if 2 * reading.known > most)
        self.headers = self.header.cells
        if len(self.headers) > MOST_COLUMNS:
            raise InputError(f"{self.file.name} has over {MOST_COLUMNS} columns, the limit.")
        if titles := [line for line in lines[: self.header.line - 1] if folded(line)]:
            log.info(
                "%s: skipped %s above the header.", self.file.name, plural(len(titles), "line")
            )

    def load(self, positions: Collection[int]) -> None:
        path = self.file.plain_text(self._body())
        columns = [f"c{position}" for position in range(len(self.headers))]
        nameless = [n for n, header in enumerate(self.headers) if n and not header]
        kept = ", ".join(f"c{position}" for position in sorted({0, *positions, *nameless}))
        is_header = " AND ".join(
            f"ltrim(trim(c{n}), chr(65279)) IS NOT DISTINCT FROM {literal(self.headers[n])}"
            for n in positions
        )
        is_blank = " AND ".join(f"coalesce(trim({column}) = '', true)" for column in columns)
        try:
            self._keep(
                f"""SELECT {kept}, {is_blank} AS _blank FROM read_csv(
                    {literal(str(path))}, auto_detect = false, header = false, compression = 'none',
                    delim = {literal(self.header.separator)}, quote = '"', escape = '"',
                    new_line = '\\n', hive_partitioning = false, max_line_size = {MOST_LINE_BYTES},
                    columns = {dict.fromkeys(columns, "VARCHAR")}
                )""",
                skipped=f"_blank OR ({is_header or 'false'})",  # Files joined with cat repeat it.
            )
        except duckdb.InvalidInputException as error:
            raise self._broken(error) from None
        for position in nameless:
            self._check_empty(position)

    def place(self, row: int) -> str:
        line, _ = next(islice(self._records(strict=False), self._ordinal(row), None), (0, None))
        return f"line {line}" if line else f"row {self._ordinal(row) + 1}"

    def _body(self) -> Iterator[str]:
        """The lines below the header. Rows of bare separators and spaces become empty lines."""
        above = self.header.line
        for block in line_blocks(self.file.path, self.file.name):
            *skipped, block = block.split("\n", above)
            above -= len(skipped)
            yield _BLANK_LINE.sub("\n", "\n" + block)[1:]

    def _records(self, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
        """Each row with its first line. DuckDB's own count skips the lines within quotes."""
        csv.field_size_limit(MOST_LINE_BYTES)
        with self.file.scratch.open(encoding="utf-8", newline="") as file:
            reader = csv.reader(
                file, delimiter=self.header.separator, skipinitialspace=True, strict=strict
            )
            line = self.header.line + 1
            try:
                for cells in reader:
                    if cells or len(self.headers) == 1:
                        yield line, cells
                    line = self.header.line + reader.line_num + 1
            except csv.Error:
                raise InputError(
                    f"{self.file.name}, line {line}: a quoted value does not end where it should. "
                    'Close it, and write a quote within it as "".'
                ) from None

    def _broken(self, error: duckdb.Error) -> InputError:
        width = len(self.headers)
        for line, cells in self._records(strict=True):
            if cells and (len(cells) < width or any(cells[width:])):
                cure = (
                    "Remove the line if it is a note or a total; else the file may be cut off."
                    if len(cells) < width
                    else f"Put quotes around a value that holds {self.header.separator!r}."
                )
                return InputError(
                    f"{self.file.name}, line {line}: {shown(self.header.separator.join(cells))} "
                    f"has {plural(len(cells), 'value')}, but the header has {width}. {cure}"
                )
        cause = str(error).partition("\n")[0]
        return InputError(f"{self.file.name} cannot be read as CSV ({cause}). Save it again.")

    def _check_empty(self, position: int) -> None:
        found = self.connection.execute(
            f"SELECT _row, c{position} FROM {self.relation} WHERE trim(c{position}) <> '' LIMIT 1"
        ).fetchall()
        for row, value in found:
            raise InputError(
                f"{self.file.name}, {self.place(row)}: {shown(value)} stands in column "
                f"{position + 1}, which has no name. Name the column, or remove it."
            )


def _as_header(line: str, number: int, known: Collection[str]) -> _Header:
    """The line, split by the separator that gives the most known names."""
    readings = []
    for separator in _SEPARATORS:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        found = {folded(cell) for cell in cells if folded(cell) in known}
        readings.append(_Header(len(found), number, separator, cells))
    return max(readings, key=lambda reading: (reading.known, len(reading.cells)))
