"""Which column of a file fills which column of a table."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import NamedTuple

from hindsight.analysis.units import QUANTITY_SUFFIXES
from hindsight.jobs.errors import InputError, suggest
from hindsight.jobs.sources.files.settings import FileSettings
from hindsight.jobs.sources.files.specs import Layout, TableSpec
from hindsight.jobs.sources.files.text import shown

MICROS_PER_UNIT = {"s": 10**6, "ms": 10**3, "us": 1, "ns": 0.001}

# Written by our own exports, and by pandas for its index.
_SKIPPED = re.compile(r"source|indexlevel\d|unnamed\d+")


class Source(NamedTuple):
    position: int
    unit: str = ""


@dataclass(frozen=True)
class ColumnMap:
    sources: dict[str, Source]
    constants: dict[str, str]
    layout: Layout | None


def folded(header: str) -> str:
    """`CPU (cores)`, `cpuCores` and `cpu_cores` are one name."""
    return re.sub(r"[\W_]", "", header.casefold())


def known_headers(spec: TableSpec, settings: FileSettings) -> set[str]:
    """The folded names by which a header row is told from a title."""
    theirs = [pair.partition("=")[2] for pair in settings.map]
    theirs += [name for layout in spec.layouts for name in layout.columns.values()]
    return {folded(name) for name in (*spec.columns, *(_split_unit(name)[0] for name in theirs))}


def map_columns(
    headers: Sequence[str], spec: TableSpec, settings: FileSettings, file: str
) -> ColumnMap:
    names = [folded(header) for header in headers]
    constants = _by_column(settings.set, "--set", spec)
    asked = _by_column(settings.map, "--map", spec)
    for column in asked.keys() & constants.keys():
        raise InputError(f"both --map and --set give {column}. Drop one of them.")
    layout = next((known for known in spec.layouts if _fits(known, names)), None)
    wanted = {column: column for column in spec.columns} | {
        column: theirs
        for column, theirs in (layout.columns.items() if layout else ())
        if folded(_split_unit(theirs)[0]) in names
    }
    sources = {}
    for column, theirs in (wanted | asked).items():
        header, unit = _split_unit(theirs)
        found = [position for position, name in enumerate(names) if name == folded(header)]
        if len(found) > 1:
            raise InputError(f"{file} has the column {shown(header)} twice. Remove one of them.")
        if not found and column in asked:
            raise InputError(
                f"{file} has no column {shown(header)} for --map {column}."
                f"{suggest(header, headers)} It has {_listed(headers)}."
            )
        if found and column not in constants:
            sources[column] = Source(found[0], _checked_unit(unit, column, spec))
    mapping = ColumnMap(sources, constants, layout)
    _check_complete(mapping, headers, spec, settings, file)
    return mapping


def _by_column(pairs: Iterable[str], flag: str, spec: TableSpec) -> dict[str, str]:
    columns = {folded(column): column for column in spec.columns}
    values = {}
    for pair in pairs:
        name, _, value = pair.partition("=")
        if folded(name) not in columns:
            raise InputError(
                f"{flag} {pair}: {spec.name} has no column {name}.{suggest(name, spec.columns)} "
                "The table's own column goes before the = sign."
            )
        values[columns[folded(name)]] = value
    return values


def _split_unit(theirs: str) -> tuple[str, str]:
    header, _, unit = theirs.rpartition(":")
    is_unit = header and unit and (unit in QUANTITY_SUFFIXES or unit in MICROS_PER_UNIT)
    return (header, unit) if is_unit else (theirs, "")


def _checked_unit(unit: str, column: str, spec: TableSpec) -> str:
    units = {
        "time": list(MICROS_PER_UNIT),
        "cores": ["n", "u", "m"],
        "bytes": ["k", "M", "G", "T", "Ki", "Mi", "Gi", "Ti"],
    }.get(spec.columns[column], [])
    if unit and unit not in units:
        cure = f"Use one of {', '.join(units)}." if units else "Leave it out."
        raise InputError(f"--map {column}: {unit} is no unit for this column. {cure}")
    return unit


def _fits(layout: Layout, names: Sequence[str]) -> bool:
    return all(
        folded(_split_unit(theirs)[0]) in names
        for column, theirs in layout.columns.items()
        if column not in layout.optional
    )


def _check_complete(
    mapping: ColumnMap, headers: Sequence[str], spec: TableSpec, settings: FileSettings, file: str
) -> None:
    given = {*mapping.sources, *mapping.constants, *(mapping.layout or Layout("", {})).fallbacks}
    free = [column for column in spec.columns if column not in given]
    missing = [column for column in free if column in (*spec.filled, *spec.present)]
    used = {source.position for source in mapping.sources.values()}
    own = {folded(column) for column in spec.columns}
    unknown = [
        header
        for position, header in enumerate(headers)
        if header and position not in used and folded(header) not in own
        if not _SKIPPED.fullmatch(folded(header))
    ]
    if mapping.layout or settings.ignore_unknown_columns:
        unknown = []
    if not missing and not unknown:
        return
    sentences = []
    if missing:
        sentences.append(f"{spec.name} needs {_columns(missing)}, which the file lacks.")
    if unknown:
        sentences.append(f"{spec.name} has no {_columns(unknown)}.")
    if near := _nearest(unknown, free):
        header, column = near
        sentences.append(
            f"By {shown(header)}, did you mean {column}? Rename it, or add "
            f"--map {shlex.quote(f'{column}={header}')}."
        )
    elif missing:
        sentences.append(
            f"Name the file's own with --map {missing[0]}=THEIRS, or give one value with "
            f"--set {missing[0]}=VALUE."
        )
    elif nearest := suggest(unknown[0].lower(), spec.columns):
        sentences.append(nearest.strip())
    if unknown:
        sentences.append("--ignore-unknown-columns skips what is not needed.")
    raise InputError(f"{file}: {' '.join(sentences)}")


def _nearest(unknown: Sequence[str], free: Sequence[str]) -> tuple[str, str] | None:
    pairs = [(header, column) for header in unknown[:50] for column in free if header.isprintable()]
    likeness = {
        pair: SequenceMatcher(None, folded(pair[0]), folded(pair[1])).ratio() for pair in pairs
    }
    best = max(likeness, key=likeness.__getitem__, default=None)
    return best if best and likeness[best] >= 0.5 else None


def _columns(names: Sequence[str]) -> str:
    return f"{'column' if len(names) == 1 else 'columns'} {_listed(names)}"


def _listed(names: Sequence[str]) -> str:
    texts = [name if re.fullmatch(r"\w{1,60}", name) else shown(name) for name in names[:12]]
    return ", ".join(texts) + (f" and {len(names) - 12} more" if len(names) > 12 else "")
