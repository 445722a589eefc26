"""The one way into `pods`, `containers`, `nodes` and `ooms`.

Each source's own records are kept apart. `settle` makes the public tables from all of them, so
the result does not depend on the order in which sources were read.
"""

from typing import Literal

from hindsight.jobs.warehouse.database import Warehouse

Table = Literal["pods", "containers", "nodes", "ooms"]
Source = Literal["prometheus", "import", "kubernetes"]

_KEYS: dict[Table, tuple[str, ...]] = {
    "pods": ("namespace", "pod", "start_time"),
    "containers": ("namespace", "pod", "container", "start_time"),
    "nodes": ("node", "start_time"),
    "ooms": ("namespace", "pod", "container", "timestamp"),
}


def add_records(warehouse: Warehouse, table: Table, rows: object, source: Source) -> None:
    """Add an Arrow table or relation with the table's columns, less `cluster` and `source`.

    A row replaces this source's record with the same names and start. Call `settle` afterwards.
    """
    execute = warehouse.connection.execute
    key = ", ".join(_KEYS[table])
    with warehouse.transaction(), warehouse.lend(new_records=rows):
        execute(
            f"DELETE FROM _store.{table} "
            f"WHERE source = ? AND ({key}) IN (SELECT {key} FROM new_records)",
            [source],
        )
        ((added,),) = execute(
            f"INSERT INTO _store.{table} BY NAME SELECT DISTINCT ? AS source, * FROM new_records",
            [source],
        ).fetchall()
        if added:
            warehouse.refuse_demo()


def settle(warehouse: Warehouse) -> None:
    """Rebuild the public tables. Where records overlap, the better source holds."""
    with warehouse.transaction():
        for step in ("nodes", "pods", "containers", "series", "ooms"):
            warehouse.execute(f"warehouse/settle_{step}")
