"""Read a file as the checked, typed rows of a table."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import compress
from typing import Any

import duckdb

from hindsight.analysis.units import plural
from hindsight.jobs.console import log
from hindsight.jobs.errors import InputError
from hindsight.jobs.sources.files.column_map import ColumnMap, known_headers, map_columns
from hindsight.jobs.sources.files.csv_table import CsvTable
from hindsight.jobs.sources.files.json_table import JsonTable
from hindsight.jobs.sources.files.parquet_table import ParquetTable
from hindsight.jobs.sources.files.raw_table import RawTable
from hindsight.jobs.sources.files.row_checks import (
    Check,
    column_doubts,
    impossible,
    row_checks,
    unreadable,
)
from hindsight.jobs.sources.files.saved import SavedFile
from hindsight.jobs.sources.files.settings import FileSettings
from hindsight.jobs.sources.files.specs import Kind, TableSpec
from hindsight.jobs.sources.files.text import shown
from hindsight.jobs.sources.files.values import CellReader
from hindsight.jobs.warehouse.database import Warehouse
from hindsight.queries import literal

_SQL_TYPES: dict[Kind, str] = {
    "text": "VARCHAR",
    "time": "TIMESTAMPTZ",
    "bytes": "BIGINT",
    "count": "INTEGER",
    "flag": "BOOLEAN",
    "json": "VARCHAR",
}


class FileRows:
    """One file's rows. `select` is SQL for them: `_row`, and the table's columns but `cluster`."""

    def __init__(
        self, warehouse: Warehouse, file: SavedFile, spec: TableSpec, settings: FileSettings
    ) -> None:
        self.warehouse, self.file, self.spec = warehouse, file, spec
        self._typed = f"file_{file.scratch.name}_typed"
        self._wanted = "true"
        with _explained(file):
            self._raw = _raw_table(warehouse, file, spec, settings)
            # An empty JSON array names no columns, and so lacks none.
            headers = self._raw.headers or list(spec.columns)
            self.mapping = map_columns(headers, spec, settings, file.name)
            if not self._raw.headers:
                self._raw.headers = headers
            self._raw.load(sorted({source.position for source in self.mapping.sources.values()}))
            self._reader = CellReader(warehouse, self._raw, self.mapping, spec, settings)
            self._convert(self.mapping)
            self._choose_cluster()
            self.count = self._check()

    @property
    def select(self) -> str:
        columns = [
            f"if({impossible(column)}, NULL, {column})" if column in self.spec.measured else column
            for column in self.spec.columns
        ]
        typed = ", ".join(
            f"{value}::{_SQL_TYPES.get(kind, 'DOUBLE')} AS {column}"
            for value, (column, kind) in zip(columns, self.spec.columns.items(), strict=True)
            if column != "cluster"
        )
        return f"SELECT _row, {typed} FROM {self._typed} WHERE {self._wanted} AND {self._tells}"

    def place(self, row: int) -> str:
        return f"{self.file.name}, {self._raw.place(row)}"

    @property
    def _tells(self) -> str:
        """A sample with no figure at all says nothing."""
        if not self.spec.measured:
            return "true"
        figures = [name for name, kind in self.spec.columns.items() if kind in ("cores", "bytes")]
        return f"coalesce({', '.join(figures)}) IS NOT NULL"

    def _convert(self, mapping: ColumnMap) -> None:
        readings = self._reader.readings()
        columns = [
            f"{readings[name].value} AS {name}, {readings[name].is_missing} AS {name}_missing"
            if name in readings
            else f"NULL::{_SQL_TYPES.get(kind, 'DOUBLE')} AS {name}"
            for name, kind in self.spec.columns.items()
        ]
        rows = f"SELECT _row, {', '.join(columns)} FROM {self._raw.relation}"
        for name, fallback in mapping.layout.fallbacks.items() if mapping.layout else ():
            rows = f"SELECT * REPLACE (coalesce({name}, {fallback}) AS {name}) FROM ({rows})"
        is_cheap = self.file.content == "parquet" and not self._reader.uses_macros
        self.warehouse.connection.execute(
            f"CREATE TEMP {'VIEW' if is_cheap else 'TABLE'} {self._typed} AS {rows}"
        )

    def _choose_cluster(self) -> None:
        if "cluster" not in self._reader.cells:
            return
        found = {
            name for (name,) in self._ask(f"SELECT DISTINCT cluster FROM {self._typed}") if name
        }
        try:
            chosen = self.warehouse.choose_cluster(found, self.file.name)
        except InputError as error:
            if len(found) > 1:
                raise
            raise InputError(
                f"{error} If it only has another name there, add "
                f"--set cluster={self.warehouse.cluster}."
            ) from None
        if chosen and len(found) > 1:
            self._wanted = f"cluster = {literal(chosen)}"

    def _check(self) -> int:
        """Refuse the first faulty row, warn of what is doubtful, and count the rest."""
        given = set(self._reader.cells)
        checks, doubts = row_checks(self.spec, given), column_doubts(self.spec, given)
        fault = " ".join(f"WHEN {check.condition} THEN {n}" for n, check in enumerate(checks))
        left_out = (
            f"(count(*) FILTER {impossible(column)}, min(_row) FILTER {impossible(column)})"
            for column in self.spec.measured
        )
        ((count, row, which, tallies, doubted),) = self._ask(
            f"""SELECT
                count(*) FILTER ({self._tells}),
                min(_row) FILTER (_fault IS NOT NULL),
                arg_min(_fault, _row),
                [{", ".join(left_out)}],
                [{", ".join(doubt.condition for doubt in doubts)}]
            FROM (SELECT *, CASE {fault} END AS _fault FROM {self._typed} WHERE {self._wanted})"""
        )
        if row is not None:
            raise InputError(f"{self.place(row)}: {self._complaint(checks[which], row)}")
        for column, (many, first) in zip(self.spec.measured, tallies, strict=True):
            if many:
                log.warning(
                    f"{self.file.name} has {plural(many, 'impossible value')} of {column}, "
                    "negative or infinite, left out as unknown. The first is "
                    f"{shown(self._text(column, first))}, on {self._raw.place(first)}."
                )
        if doubt := next(compress(doubts, doubted), None):
            log.warning(f"{self.file.name}: {doubt.column} {doubt.complaint}")
        return int(count)

    def _complaint(self, check: Check, row: int) -> str:
        column, text = check.column, self._text(check.column, row)
        if not text.strip():
            return f"{column} is empty. Fill it in, or remove the row."
        complaint = check.complaint or unreadable(column, self.spec.columns[column], text)
        origin = "--set " if column in self.mapping.constants else ""
        return f"{origin}{column} {shown(text)} {complaint}"

    def _text(self, column: str, row: int) -> str:
        cell = self._reader.cells[column]
        ((text,),) = self._ask(
            f"SELECT {cell.raw}::VARCHAR FROM {self._raw.relation} WHERE _row = {row}"
        )
        return text or ""

    def _ask(self, statement: str) -> list[tuple[Any, ...]]:
        return self.warehouse.connection.execute(statement).fetchall()


def _raw_table(
    warehouse: Warehouse, file: SavedFile, spec: TableSpec, settings: FileSettings
) -> RawTable:
    arguments = (warehouse.connection, file, f"file_{file.scratch.name}")
    if file.content == "parquet":
        return ParquetTable(*arguments)
    if file.content in ("json", "yaml"):
        return JsonTable(*arguments)
    return CsvTable(*arguments, known_headers(spec, settings))


@contextmanager
def _explained(file: SavedFile) -> Iterator[None]:
    """Blame a damaged Parquet file, which DuckDB reports in many ways, and not the database."""
    try:
        yield
    except (duckdb.Error, UnicodeDecodeError, RuntimeError) as error:
        if file.content != "parquet" or re.search("Out of Memory|No space left", str(error)):
            raise
        cause = str(error).partition("\n")[0].replace(str(file.scratch), file.name)
        raise InputError(
            f"{file.name} is a damaged or cut-off Parquet file ({cause[:200]!r}). Copy it again."
        ) from None
