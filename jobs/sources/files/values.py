"""SQL that reads a file's cells as typed values.

A column that is already clean gets a plain cast. Only the others pay for the macros of
queries/files/spellings.sql, which are told the conventions that the whole file shows.
"""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import pyarrow as pa

from hindsight.analysis.units import QUANTITY_SUFFIXES
from hindsight.jobs.sources.files.column_map import MICROS_PER_UNIT, ColumnMap
from hindsight.jobs.sources.files.raw_table import RawTable
from hindsight.jobs.sources.files.settings import FileSettings
from hindsight.jobs.sources.files.specs import Kind, TableSpec
from hindsight.jobs.warehouse.database import Warehouse
from hindsight.queries import literal

NUMBER_SUFFIXES: dict[Kind, str] = {
    "cores": "[num]|cores?|",
    "bytes": "[KMGTPE]iB?|[kMGTPE]B?|m|B|bytes|",
    "count": "k|",
    "number": "",
    "money": "",
}

_NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DOUBLE|DECIMAL\(.*\)")
_ISO_TIME = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-](0\d|1[0-4])(:?[0-5]\d)?)?)?"
_WORKLOAD_KINDS = (
    *("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob", "Pod", "Node"),
    *("ReplicationController", "DeploymentConfig", "Rollout"),
)
_VOCABULARIES = {
    "workload_kind": {kind.lower(): kind for kind in _WORKLOAD_KINDS},
    "owner_kind": {kind.lower(): kind for kind in _WORKLOAD_KINDS},
    "role": {role: role for role in ("app", "sidecar", "init")},
    "capacity_type": {
        **dict.fromkeys(
            ("on-demand", "on_demand", "on demand", "ondemand", "regular"), "on-demand"
        ),
        **dict.fromkeys(("spot", "preemptible"), "spot"),
        "reserved": "reserved",
    },
}
# Text that cleaning could change: more than ASCII letters, digits and marks, or a leading quote.
_UNTIDY = r"^$|^['<]|[^!-~]"


class Cell(NamedTuple):
    """SQL for a column as the file has it."""

    raw: str
    sql_type: str
    unit: str = ""

    @property
    def text(self) -> str:
        if self.sql_type == "BLOB":
            return f"try(decode({self.raw}))"
        is_nested = self.sql_type.startswith(("STRUCT", "MAP")) or self.sql_type.endswith("]")
        return f"to_json({self.raw})::VARCHAR" if is_nested else f"{self.raw}::VARCHAR"

    @property
    def is_numeric(self) -> bool:
        """FLOAT is not: as text, its 0.1 becomes 0.1 and not 0.10000000149."""
        return bool(_NUMERIC.fullmatch(self.sql_type))


class Reading(NamedTuple):
    """SQL for a value, which is NULL if the cell is missing or unreadable, and for which it is."""

    value: str
    is_missing: str


class CellReader:
    def __init__(
        self,
        warehouse: Warehouse,
        raw: RawTable,
        mapping: ColumnMap,
        spec: TableSpec,
        settings: FileSettings,
    ) -> None:
        self.warehouse, self.raw, self.spec, self.settings = warehouse, raw, spec, settings
        self.uses_macros = False
        self.cells = {
            column: Cell(f"c{position}", raw.sql_type(position), unit)
            for column, (position, unit) in mapping.sources.items()
        } | {column: Cell(literal(text), "VARCHAR") for column, text in mapping.constants.items()}

    def readings(self) -> dict[str, Reading]:
        return {column: self._reading(column, cell) for column, cell in self.cells.items()}

    def _reading(self, column: str, cell: Cell) -> Reading:
        kind = self.spec.columns[column]
        if kind == "text":
            return self._name(column, cell)
        if kind == "time":
            return self._time(column, cell)
        if kind in NUMBER_SUFFIXES:
            return self._number(kind, cell)
        self._define_macros()
        value = f"spelt_flag({cell.text})" if kind == "flag" else self._nested(column, cell)
        return Reading(value, f"is_missing({cell.text})")

    def _name(self, column: str, cell: Cell) -> Reading:
        if column not in self._untidy:
            return Reading(cell.text, f"{cell.raw} IS NULL")
        self._define_macros()
        value = f"nfc_normalize(trimmed({cell.text}))"
        if column not in self.spec.filled:
            value = f"nullif({value}, '<none>')"
        if self.raw.guards_formulas:
            value = rf"regexp_replace({value}, '^''(''*[=+\-@\t\r\n])', '\1')"
        if column in _VOCABULARIES:
            value = f"coalesce(MAP {_VOCABULARIES[column]}[lower({value})], {value})"
        return Reading(value, f"{cell.raw} IS NULL OR {cell.text} IS NOT NULL")

    def _time(self, column: str, cell: Cell) -> Reading:
        zone, is_null = literal(self.settings.timezone), f"{cell.raw} IS NULL"
        if cell.sql_type == "TIMESTAMP WITH TIME ZONE":
            return Reading(cell.raw, is_null)
        if cell.sql_type.startswith(("TIMESTAMP", "DATE")):
            if self.settings.timezone == "UTC":
                return Reading(f"make_timestamptz(epoch_us({cell.raw}::TIMESTAMP))", is_null)
            return Reading(f"timezone({zone}, {cell.raw}::TIMESTAMP)", is_null)
        if column not in self._odd and not cell.unit and self.settings.timezone == "UTC":
            return Reading(f"try_cast({cell.text} AS TIMESTAMPTZ)", is_null)
        self._define_macros()
        if cell.unit:
            micros = f"try_cast({cell.raw} AS DOUBLE) * {MICROS_PER_UNIT[cell.unit]}"
            value = f"try(make_timestamptz(({micros})::BIGINT))"
        elif cell.is_numeric:
            wide = "DOUBLE" if cell.sql_type.startswith("D") else "BIGINT"
            value = f"epoch_time(try_cast({cell.raw} AS {wide}))"
        else:
            value = f"spelt_time({cell.text}, {self._date_order}, {zone})"
        return Reading(value, f"is_missing({cell.text})")

    def _number(self, kind: Kind, cell: Cell) -> Reading:
        if cell.is_numeric or not (cell.unit or self._has_odd_numbers):
            value = f"try_cast({cell.raw if cell.is_numeric else cell.text} AS DOUBLE)"
            if cell.unit:
                scale = QUANTITY_SUFFIXES[cell.unit]
                value = f"{value} * {scale.numerator} / {scale.denominator}"
            return Reading(f"nullif({value}, 'NaN')", "true")
        self._define_macros()
        arguments = f"'{NUMBER_SUFFIXES[kind]}', '{cell.unit}', {kind == 'bytes'}, {self._marks}"
        text = f"trim(trimmed({cell.text}), '$€£¥')" if kind == "money" else cell.text
        value = f"nullif(spelt_number({text}, {arguments}), 'NaN')"
        return Reading(value, f"is_missing({cell.text})")

    def _nested(self, column: str, cell: Cell) -> str:
        """Few distinct values stand in such a column, so Python reads each once."""
        from hindsight.jobs.sources.files.nested import nested_json

        texts = [text for (text,) in self._ask(f"DISTINCT {cell.text}") if text]
        values = [nested_json(column, text) for text in texts]
        lookup = pa.table([pa.array(texts, "string"), pa.array(values, "string")], ["was", "now"])
        name = f"{self.raw.relation}_{column}"
        with self.warehouse.lend(lookup=lookup):
            self.warehouse.connection.execute(f"CREATE OR REPLACE TEMP TABLE {name} AS FROM lookup")
        return f"(SELECT now FROM {name} WHERE was = {cell.text})"

    @cached_property
    def _untidy(self) -> set[str]:
        """The columns of names that need cleaning. Names repeat, so each is looked at once."""
        names = self._of_kinds(["text"])
        distinct = ", ".join(f"{cell.text} AS {column}" for column, cell in names.items())
        tests = {column: f"regexp_matches({column}, {literal(_UNTIDY)})" for column in names}
        for column in tests.keys() & _VOCABULARIES.keys():
            tests[column] = f"{column} NOT IN {sorted(set(_VOCABULARIES[column].values()))}"
        return self._passing(tests, f"(SELECT DISTINCT {distinct} FROM {self.raw.relation})")

    @cached_property
    def _odd(self) -> set[str]:
        """The columns of numbers and times that a plain cast cannot read."""
        tests = {
            column: f"{cell.raw} IS NOT NULL AND try_cast({cell.text} AS DOUBLE) IS NULL"
            for column, cell in self._numbers.items()
        } | {
            column: f"NOT regexp_full_match({cell.text}, '{_ISO_TIME}')"
            for column, cell in self._times.items()
        }
        epochs = {column for column, cell in self._of_kinds(["time"]).items() if cell.is_numeric}
        return epochs | self._passing(tests, self.raw.relation)

    @property
    def _numbers(self) -> dict[str, Cell]:
        """The columns of numbers that come as text."""
        cells = self._of_kinds(NUMBER_SUFFIXES)
        return {column: cell for column, cell in cells.items() if not cell.is_numeric}

    @property
    def _times(self) -> dict[str, Cell]:
        """The columns of times that come as text."""
        return {
            column: cell
            for column, cell in self._of_kinds(["time"]).items()
            if not cell.is_numeric and not cell.sql_type.startswith(("TIMESTAMP", "DATE"))
        }

    @property
    def _has_odd_numbers(self) -> bool:
        return self.settings.decimal_mark == "comma" or bool(self._odd & self._numbers.keys())

    @cached_property
    def _marks(self) -> str:
        """What the comma and the point are in 1,234 and 1.234, as `plain_digits` takes them."""
        if self.settings.decimal_mark:
            return "'.', ''" if self.settings.decimal_mark == "comma" else "'', '.'"
        shown = self._shown("mark_shown", self._numbers)
        by_comma, by_point = shown & {"comma", "point groups"}, shown & {"point", "comma groups"}
        if by_comma and by_point:
            return "NULL, NULL"
        if by_comma:
            return "'.', ''" if "point groups" in shown else "'.', NULL"
        return "'', '.'" if "comma groups" in shown else "NULL, '.'"

    @cached_property
    def _date_order(self) -> str:
        if self.settings.date_order:
            return literal(self.settings.date_order)
        shown = self._shown("order_shown", self._times)
        return literal(shown.pop()) if len(shown) == 1 else "NULL"

    def _shown(self, macro: str, cells: Mapping[str, Cell]) -> set[str]:
        lists = ", ".join(f"list(DISTINCT {macro}({cell.text}))" for cell in cells.values())
        (found,) = self._ask(lists)
        return {sign for signs in found for sign in signs or () if sign}

    def _passing(self, tests: Mapping[str, str], relation: str) -> set[str]:
        """The columns whose test holds in some row."""
        if not tests:
            return set()
        (found,) = self._ask(", ".join(f"bool_or({test})" for test in tests.values()), relation)
        return {column for column, passes in zip(tests, found, strict=True) if passes}

    def _of_kinds(self, kinds: Iterable[Kind]) -> dict[str, Cell]:
        return {name: cell for name, cell in self.cells.items() if self.spec.columns[name] in kinds}

    def _ask(self, columns: str, relation: str | None = None) -> list[tuple[Any, ...]]:
        statement = f"SELECT {columns} FROM {relation or self.raw.relation}"
        return self.warehouse.connection.execute(statement).fetchall()

    def _define_macros(self) -> None:
        if not self.uses_macros:
            self.warehouse.execute("files/spellings")
            self.uses_macros = True
