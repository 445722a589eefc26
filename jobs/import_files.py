"""Read files into the warehouse, all or nothing."""

from collections.abc import Sequence
from pathlib import Path

from hindsight.jobs.settings import DatabaseSettings
from hindsight.jobs.sources.files.documents import read_documents
from hindsight.jobs.warehouse.database import Warehouse, open_warehouse
from hindsight.jobs.warehouse.stretches import add_records, settle
from hindsight.jobs.warehouse.usage import Origin, add_usage
from hindsight.queries import identifier


def import_files(database: DatabaseSettings, table: str, paths: Sequence[Path]) -> None:
    with open_warehouse(database, "create") as warehouse, warehouse.transaction():
        for path in paths:
            if table == "manifests":
                from hindsight.jobs.sources.kubernetes.objects import store_objects

                store_objects(warehouse, read_documents(path), source="import")
            else:
                _import_table(warehouse, table.replace("-", "_"), path)
        settle(warehouse)


def _import_table(warehouse: Warehouse, table: str, path: Path) -> None:
    connection = warehouse.connection
    if path.suffix == ".parquet":
        raw = connection.read_parquet(str(path))
    elif path.suffix in (".json", ".jsonl"):
        raw = connection.read_json(str(path))
    else:
        raw = connection.read_csv(str(path), all_varchar=True, header=True, sep=",", quotechar='"')
    target = connection.table(table)
    columns = [
        f"CAST({identifier(name) if name in raw.columns else 'NULL'} AS {kind}) AS {identifier(name)}"
        for name, kind in zip(target.columns, target.types, strict=True)
        if name not in ("cluster", "source")
    ]
    rows = raw.select(", ".join(columns))
    if table == "usage":
        add_usage(warehouse, rows, Origin.IMPORT)
    elif table in ("prices", "node_groups"):
        with warehouse.lend(new_rows=rows):
            connection.execute(
                f"INSERT INTO {table} BY NAME SELECT ? AS cluster, * FROM new_rows",
                [warehouse.cluster],
            )
    else:
        add_records(warehouse, table, rows, "import")
