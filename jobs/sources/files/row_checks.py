"""What can be wrong within one row, and the words for it."""

import re
from itertools import product
from typing import NamedTuple

from hindsight.jobs.sources.files.specs import Kind, TableSpec

# Far above any machine, and low enough to catch nanocores taken for cores.
MOST: dict[Kind, float] = {"cores": 1e6, "bytes": 1e18, "count": 1e9, "number": 1e9, "money": 1e12}

_EXAMPLES: dict[Kind, str] = {
    "text": "is not UTF-8 text. Save it as text.",
    "cores": "is not a number of cores. Write it like 0.25 or 250m, or leave it empty.",
    "bytes": "is not a number of bytes. Write it like 536870912 or 512Mi, or leave it empty.",
    "count": "is not a number. Write it like 110, or leave it empty.",
    "number": "is not a number. Write it like 1, or leave it empty.",
    "money": "is not a price. Write it like 0.192.",
    "flag": "is not true or false. Write one of them, or leave it empty.",
    "time": "is not a time. Write it like 2026-01-09T12:30:00Z or 2026-01-09 13:30 +01:00.",
}
# The kind of column, a sign that it is in another unit, the words for that, and the likely unit.
_Hint = tuple[Kind, str, str, str]
_OTHER_UNITS_OF_PODS: tuple[_Hint, ...] = (
    ("bytes", "max({0}) BETWEEN 0.001 AND 64", "is never above 64 bytes", "Gi"),
    ("bytes", "max({0}) BETWEEN 64 AND 262144", "is never above 256Ki", "Mi"),
    ("cores", "avg({0}) FILTER ({0} BETWEEN 0 AND 1e6) > 200", "averages over 200 cores", "m"),
)
_OTHER_UNITS_OF_MACHINES: tuple[_Hint, ...] = (
    ("bytes", "max({0}) BETWEEN 0.001 AND 2047", "is never above 2Ki", "Gi"),
    ("bytes", "max({0}) BETWEEN 2047 AND 1048575", "is never above 1Mi", "Mi"),
)


class Check(NamedTuple):
    column: str
    condition: str
    complaint: str | None  # None: the value cannot be read, and the complaint depends on it.


def row_checks(spec: TableSpec, given: set[str]) -> list[Check]:
    """Conditions on the typed columns, and on `COLUMN_missing` for those that the file gives."""
    checks = []
    for column, kind in spec.columns.items():
        if column not in given:
            continue
        checks.append(Check(column, f"{column} IS NULL AND NOT {column}_missing", None))
        if column in spec.filled:
            checks.append(Check(column, f"{column} IS NULL", None))
        checks += (Check(column, *check) for check in _range_checks(column, kind, spec))
    return checks + [Check(*rule) for rule in spec.rules]


def _range_checks(column: str, kind: Kind, spec: TableSpec) -> list[tuple[str, str]]:
    if kind == "time":
        outside = f"{column} < '1970-01-01'::TIMESTAMPTZ OR {column} >= '2200-01-01'::TIMESTAMPTZ"
        return [(outside, "is not between 1970 and 2200. Mend it, or leave an open end empty.")]
    if kind not in MOST:
        return []
    unit = f" If it is in another unit, say so: --map {column}=THEIRS:n." if kind == "cores" else ""
    checks = [
        (f"{column} > {MOST[kind]} AND isfinite({column})", f"is too large to be true.{unit}")
    ]
    if column not in spec.measured:
        checks.append((impossible(column), "is impossible. Give a finite number from 0 up."))
    if kind == "count":
        checks.append((f"{column} <> floor({column})", "is not a whole number. Mend it."))
    return checks


def column_doubts(spec: TableSpec, given: set[str]) -> list[Check]:
    """Conditions on whole columns whose values could be true, but suggest a slip."""
    doubts = [Check(*doubt) for doubt in spec.doubts]
    hints = _OTHER_UNITS_OF_PODS if "pod" in spec.columns else _OTHER_UNITS_OF_MACHINES
    for column, (kind, condition, sign, unit) in product(spec.columns, hints):
        if column in given and spec.columns[column] == kind:
            cure = f"import it into a new --db with --map {column}=THEIRS:{unit}"
            complaint = f"{sign}. If it is in another unit, {cure}."
            doubts.append(Check(column, condition.format(column), complaint))
    return doubts


def impossible(column: str) -> str:
    return f"({column} < 0 OR isinf({column}))"


def unreadable(column: str, kind: Kind, text: str) -> str:
    """Why a cell that is not empty gave no value, and the cure."""
    text = text.strip()
    if kind == "json":
        from hindsight.jobs.sources.files.nested import nested_example

        return f"cannot be read. Write it like {nested_example(column)}."
    if kind == "time":
        return _unreadable_time(column, text)
    if kind in MOST and re.fullmatch(r"\D?[1-9]\d{0,2}[.,]\d{3} ?[A-Za-z]{0,3}", text):
        return "could be thousands or a fraction. Add --decimal-mark point or --decimal-mark comma."
    if kind == "bytes" and re.fullmatch(r"[\d.]+m", text):
        return f"means thousandths of a byte. Write {text[:-1]}Mi or {text[:-1]}M."
    return _EXAMPLES[kind]


def _unreadable_time(column: str, text: str) -> str:
    if re.match(r"\d\d?[-/. ]+\w{1,3}[-/. ]+(\d{4}|\d\d)\b", text):
        return (
            "does not show which part is the day and which the month, or differs in that from the "
            "other rows. Add --date-order dmy, mdy or ymd, or write it like 2026-01-09."
        )
    if re.fullmatch(r"\d[.,]\d+E\+\d+", text):
        return "was rounded by a spreadsheet. Save the column with all its digits."
    if re.fullmatch(r"[-+]?[\d.,]+", text):
        return (
            "is no Unix time from 1990 to 2100. Save a spreadsheet's dates as text; for a count "
            f"from the start of a trace, give its unit: --map {column}=THEIRS:s."
        )
    if re.search(r"\d:\d\d\s*(?!AM|PM|UTC|GMT)[A-Z]{3,4}$", text):
        return "names no zone, or several. Write an offset such as +01:00, or Europe/Berlin."
    return _EXAMPLES["time"]
