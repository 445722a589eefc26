"""Put the synthetic cluster into a database, and never beside real history."""

from dataclasses import replace

import pyarrow as pa

from hindsight.jobs.demo import records
from hindsight.jobs.demo.samples import usage_rows
from hindsight.jobs.demo.simulation import Simulation
from hindsight.jobs.errors import InputError
from hindsight.jobs.settings import DatabaseSettings
from hindsight.jobs.sources.kubernetes.objects import store_objects
from hindsight.jobs.warehouse.database import Warehouse, open_warehouse
from hindsight.jobs.warehouse.stretches import Table, add_records, settle
from hindsight.jobs.warehouse.usage import Origin, add_usage

_CLUSTER = "synthetic-demo"
_SEED = 2026


def create_demo_database(database: DatabaseSettings) -> None:
    """Make the database anew. One that holds anything but an earlier demo is refused."""
    if database.db.exists():
        with open_warehouse(replace(database, cluster=None), "update") as warehouse:
            if not (warehouse.synthetic or warehouse.row("demo/is_empty")["empty"]):
                raise InputError(
                    f"{database.db} holds real data, and the demo's synthetic cluster must not "
                    "be mixed with it. Give the demo a file of its own: --db demo.duckdb"
                )
        database.db.unlink()
    named = replace(database, cluster=database.cluster or _CLUSTER)
    with open_warehouse(named, "create") as warehouse, warehouse.transaction():
        _fill(warehouse)


def _fill(warehouse: Warehouse) -> None:
    simulation = Simulation(_SEED)
    simulation.play()
    tables: dict[Table, list[records.Record]] = {
        "nodes": list(records.node_records(simulation.nodes)),
        "pods": list(records.pod_records(simulation.pods)),
        "containers": list(records.container_records(simulation.pods)),
        "ooms": list(records.oom_records(simulation.pods)),
    }
    for table, rows in tables.items():
        add_records(warehouse, table, pa.Table.from_pylist(rows), "import")
    add_usage(warehouse, usage_rows(simulation.pods, _SEED), Origin.IMPORT)
    store_objects(warehouse, records.objects(), source="import")
    settle(warehouse)
    others = {
        "demo_coverage": records.coverage_records(),
        "demo_hpas": records.hpa_records(),
        "demo_node_groups": records.node_group_records(),
    }
    with warehouse.lend(**{name: pa.Table.from_pylist([*rows]) for name, rows in others.items()}):
        warehouse.execute("demo/finish", seed=_SEED)
