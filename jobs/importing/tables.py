"""Put the rows of files into one table, once they agree with each other."""

from collections.abc import Sequence
from typing import cast

from hindsight.analysis.units import MIB, plural
from hindsight.jobs.console import log
from hindsight.jobs.errors import InputError
from hindsight.jobs.sources.files.saved import SavedFile
from hindsight.jobs.sources.files.settings import FileSettings
from hindsight.jobs.sources.files.specs import TableSpec, table_spec
from hindsight.jobs.sources.files.tables import FileRows
from hindsight.jobs.sources.files.text import shown
from hindsight.jobs.warehouse.database import Warehouse
from hindsight.jobs.warehouse.sample_scan import small_cache
from hindsight.jobs.warehouse.stretches import Table, add_records
from hindsight.jobs.warehouse.usage import Origin, add_usage

_WORKLOAD_CHECKS = {"usage": "files/two_workloads", "pods": "files/two_workloads_at_once"}


def import_table(
    warehouse: Warehouse, table: str, files: Sequence[SavedFile], settings: FileSettings
) -> str:
    """Store the files' rows, and say what they were."""
    spec = table_spec(warehouse, table)
    if table != "usage":
        return _import_rows(warehouse, spec, files, settings)
    with small_cache(warehouse, 256 * MIB, 512 * MIB):  # Else DuckDB keeps all samples in memory.
        return _import_rows(warehouse, spec, files, settings)


def _import_rows(
    warehouse: Warehouse, spec: TableSpec, files: Sequence[SavedFile], settings: FileSettings
) -> str:
    table = spec.name
    parts = [FileRows(warehouse, file, spec, settings) for file in files]
    selects = [f"SELECT {n} AS _file, * FROM ({part.select})" for n, part in enumerate(parts)]
    warehouse.connection.execute(f"CREATE OR REPLACE TEMP VIEW imported_rows AS {_union(selects)}")
    if table in _WORKLOAD_CHECKS:
        _check_workloads(warehouse, table, parts)
    if spec.key:
        _check_repeats(warehouse, spec, parts)
    if "end_time" in spec.columns:
        _warn_of_overlaps(warehouse, spec, parts)
    if "namespace" in spec.columns and (odd := warehouse.rows("files/odd_namespaces")):
        log.warning(
            f"Kubernetes would refuse the name of {plural(len(odd), 'namespace')}, such as "
            f"{shown(odd[0]['namespace'])}. Names are kept as written, so check for a slip."
        )
    for part in parts:
        if not part.count:
            log.warning(f"{part.file.name} has no rows. Check the command that wrote it.")
    if count := sum(part.count for part in parts):
        _store(warehouse, spec)
    layouts = sorted({part.mapping.layout.title for part in parts if part.mapping.layout})
    return f"{plural(count, 'row')} of {table}" + "".join(f" ({title})" for title in layouts)


def _union(selects: Sequence[str]) -> str:
    """As a balanced tree, since a chain of a thousand files would pass DuckDB's depth limit."""
    if len(selects) == 1:
        return selects[0]
    half = len(selects) // 2
    return f"({_union(selects[:half])}) UNION ALL ({_union(selects[half:])})"


def _check_workloads(warehouse: Warehouse, table: str, parts: Sequence[FileRows]) -> None:
    for clash in warehouse.rows(_WORKLOAD_CHECKS[table]):
        raise InputError(
            f"{parts[clash['later_file']].place(clash['later_row'])}: pod {shown(clash['pod'])} "
            f"is under {shown(clash['later_claim'])} here, and under "
            f"{shown(clash['earlier_claim'])} in "
            f"{parts[clash['earlier_file']].place(clash['earlier_row'])}. A pod has one workload: "
            "name its top owner in every row."
        )


def _check_repeats(warehouse: Warehouse, spec: TableSpec, parts: Sequence[FileRows]) -> None:
    """Two rows with one key must be the same row."""
    key = ", ".join(spec.key)
    clashing = warehouse.connection.sql(
        f"""SELECT * FROM (
            SELECT min((_file, _row)) AS _place, * EXCLUDE (_file, _row)
            FROM imported_rows
            WHERE {_lasts(spec)} AND hash({key}) IN (
                SELECT hash({key}) FROM imported_rows GROUP BY ALL HAVING count(*) > 1
            )
            GROUP BY ALL
        )
        QUALIFY count(*) OVER (PARTITION BY {key}) > 1
        ORDER BY min(_place) OVER (PARTITION BY {key}), _place LIMIT 2"""
    )
    if rows := clashing.fetchall():
        (first, *_), (second, *_) = rows
        column, was, now = next(
            cells for cells in list(zip(clashing.columns, *rows, strict=True))[1:]
            if cells[1] != cells[2]
        )  # fmt: skip
        raise InputError(
            f"{parts[second[0]].place(second[1])}: {column} is {_worded(now)} here, and "
            f"{_worded(was)} in {parts[first[0]].place(first[1])}, for the same {key}. "
            "Keep one of the two rows."
        )


def _worded(value: object) -> str:
    return "empty" if value is None else shown(value)


def _warn_of_overlaps(warehouse: Warehouse, spec: TableSpec, parts: Sequence[FileRows]) -> None:
    thing = ", ".join(column for column in spec.key if column != "start_time")
    ((count, first),) = warehouse.connection.execute(
        f"""SELECT count(*), min((_file, _row)) FROM (
            FROM (
                SELECT DISTINCT ON ({thing}, start_time) * FROM imported_rows
                WHERE {_lasts(spec)} ORDER BY _file, _row
            )
            QUALIFY end_time > lead(start_time) OVER (PARTITION BY {thing} ORDER BY start_time)
        )"""
    ).fetchall()
    if count:
        log.warning(
            f"In {plural(count, 'row')} of {spec.name}, end_time is after the start of the next "
            f"row with the same {thing}, first in {parts[first[0]].place(first[1])}. Where they "
            "overlap, the row that starts later holds. Mend end_time if that is wrong."
        )


def _lasts(spec: TableSpec) -> str:
    """A stretch of no length holds nothing, and must not replace one that starts with it."""
    return "end_time IS DISTINCT FROM start_time" if "end_time" in spec.columns else "true"


def _store(warehouse: Warehouse, spec: TableSpec) -> None:
    connection = warehouse.connection
    rows = connection.sql(f"SELECT * EXCLUDE (_file, _row) FROM imported_rows WHERE {_lasts(spec)}")
    if spec.name == "usage":
        add_usage(warehouse, rows, Origin.IMPORT)
    elif spec.name in ("prices", "node_groups"):
        same = " AND ".join(f"old.{name} IS NOT DISTINCT FROM new.{name}" for name in spec.key)
        connection.execute(
            f"DELETE FROM {spec.name} AS old USING imported_rows AS new WHERE {same}"
        )
        connection.execute(
            f"INSERT INTO {spec.name} BY NAME "
            "SELECT DISTINCT ? AS cluster, * EXCLUDE (_file, _row) FROM imported_rows ORDER BY ALL",
            [warehouse.cluster],
        )
    else:
        add_records(warehouse, cast(Table, spec.name), rows, "import")
