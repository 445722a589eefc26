"""What each table needs of a file, and the other tools' exports that are known by their columns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from hindsight.jobs.warehouse.database import Warehouse

Kind = Literal["text", "time", "cores", "bytes", "count", "number", "money", "flag", "json"]


class Rule(NamedTuple):
    """A contradiction within a row: `column` is at fault where `condition` holds."""

    column: str
    condition: str
    complaint: str


class Layout(NamedTuple):
    """Another tool's export. Its further columns are skipped."""

    title: str
    columns: Mapping[str, str]  # As --map takes them. A file needs all but `optional`.
    optional: tuple[str, ...] = ()
    fallbacks: Mapping[str, str] = {}  # SQL on the other columns, for an absent or empty one.


@dataclass(frozen=True)
class TableSpec:
    name: str
    columns: Mapping[str, Kind]
    filled: tuple[str, ...]  # Needed, with a value in every row.
    present: tuple[str, ...] = ()  # Needed, but may be empty.
    key: tuple[str, ...] = ()
    measured: tuple[str, ...] = ()  # An impossible value is left out here, and refused elsewhere.
    rules: tuple[Rule, ...] = ()
    doubts: tuple[Rule, ...] = ()  # On a whole column, and only warned of.
    layouts: tuple[Layout, ...] = ()


def _above(column: str, bound: str, cure: str) -> Rule:
    return Rule(column, f"{column} > {bound} AND {bound} > 0", f"is above {bound}. {cure}")


_POD = ("namespace", "workload_kind", "workload", "pod")
_REQUESTS = ("cpu_request_cores", "memory_request_bytes")
_SWAPPED = "Check whether the two are swapped, or in different units."
_ENDS_EARLY = Rule(
    "end_time",
    "end_time < start_time",
    "is before start_time. Mend it, or leave it empty if the stretch has not ended.",
)
_KRUIZE = Layout(
    "a Kruize export",
    {
        "timestamp": "interval_end",
        "workload_kind": "k8_object_type",
        "workload": "k8_object_name",
        "container": "container_name",
        "cpu_cores": "cpu_usage_container_avg",
        "memory_bytes": "memory_usage_container_max",
        "cpu_request_cores": "cpu_request_container_avg",
        "memory_request_bytes": "memory_request_container_avg",
    },
    optional=_REQUESTS,
    fallbacks={"pod": "workload || '-all'"},
)
# The cost management operator's own report, to which Kruize's demos add the k8_object columns.
_OPERATOR = _KRUIZE._replace(
    columns={**_KRUIZE.columns, "workload_kind": "workload_type", "workload": "workload"}
)
_CATALOGUE = Layout(
    "an instance catalogue",
    {
        "cpu_cores": "vcpu",
        "memory_bytes": "memory_gib:Gi",
        "price_per_hour": "usd_per_hour",
        "cpu_allocatable_cores": "allocatable_cpu_cores",
        "memory_allocatable_bytes": "allocatable_memory_mib:Mi",
    },
    optional=("cpu_allocatable_cores", "memory_allocatable_bytes"),
)

# The columns come from the database, so that a new one can be imported as soon as it exists.
_SPECS = (
    TableSpec(
        "usage",
        {},
        filled=("timestamp", *_POD, "container"),
        present=("cpu_cores", "memory_bytes"),
        measured=("cpu_cores", "memory_bytes"),
        layouts=(_KRUIZE, _OPERATOR),
    ),
    TableSpec(
        "containers",
        {},
        filled=("namespace", "pod", "container", "start_time"),
        present=_REQUESTS,
        key=("namespace", "pod", "container", "start_time"),
        rules=(
            _ENDS_EARLY,
            Rule("role", "role NOT IN ('app', 'sidecar', 'init')", "is not app, sidecar or init."),
            _above("cpu_request_cores", "cpu_limit_cores", _SWAPPED),
            _above("memory_request_bytes", "memory_limit_bytes", _SWAPPED),
        ),
    ),
    TableSpec(
        "ooms",
        {},
        filled=("timestamp", "namespace", "pod", "container"),
        present=("memory_request_bytes",),
        key=("namespace", "pod", "container", "timestamp"),
    ),
    TableSpec(
        "pods",
        {},
        filled=(*_POD, "start_time"),
        present=_REQUESTS,
        key=("namespace", "pod", "start_time"),
        rules=(_ENDS_EARLY,),
    ),
    TableSpec(
        "nodes",
        {},
        filled=("node", "start_time"),
        present=(
            "cpu_capacity_cores",
            "memory_capacity_bytes",
            "cpu_allocatable_cores",
            "memory_allocatable_bytes",
        ),
        key=("node", "start_time"),
        rules=(
            _ENDS_EARLY,
            _above("cpu_allocatable_cores", "cpu_capacity_cores", _SWAPPED),
            _above("memory_allocatable_bytes", "memory_capacity_bytes", _SWAPPED),
        ),
        doubts=(
            Rule(
                "capacity_type",
                "bool_or(capacity_type NOT IN ('on-demand', 'spot', 'reserved'))",
                "has values that no price can match. Write on-demand, spot or reserved.",
            ),
        ),
    ),
    TableSpec(
        "prices",
        {},
        filled=("instance_type", "cpu_cores", "memory_bytes", "price_per_hour"),
        key=("instance_type", "capacity_type", "zone"),
        rules=(
            Rule(
                "instance_type",
                "lower(instance_type) IN ('total', 'grand total', 'sum')",
                "is no machine. Remove the row.",
            ),
            Rule("cpu_cores", "cpu_cores = 0", "is no machine's size. Give its cores."),
            Rule(
                "memory_bytes",
                "memory_bytes < 1048576",
                "is no machine's size. Give bytes, or a unit: 16Gi.",
            ),
            Rule(
                "capacity_type",
                "capacity_type NOT IN ('on-demand', 'spot', 'reserved')",
                "is not on-demand, spot or reserved. Leave it empty to match any.",
            ),
            _above("cpu_allocatable_cores", "cpu_cores", _SWAPPED),
            _above("memory_allocatable_bytes", "memory_bytes", _SWAPPED),
        ),
        layouts=(_CATALOGUE,),
    ),
    TableSpec(
        "node_groups",
        {},
        filled=("node_group",),
        key=("node_group",),
        rules=(Rule("min_size", "min_size > max_size", f"is above max_size. {_SWAPPED}"),),
    ),
)
_KINDS: dict[str, Kind] = {
    "VARCHAR": "text",
    "TIMESTAMP WITH TIME ZONE": "time",
    "BIGINT": "bytes",
    "INTEGER": "count",
    "DOUBLE": "number",
    "BOOLEAN": "flag",
    "JSON": "json",
}


def table_spec(warehouse: Warehouse, name: str) -> TableSpec:
    table = warehouse.connection.table(f"main.{name}")
    columns = {
        column: _kind(column, str(sql_type))
        for column, sql_type in zip(table.columns, table.types, strict=True)
        if column != "source"
    }
    return replace(next(spec for spec in _SPECS if spec.name == name), columns=columns)


def _kind(name: str, sql_type: str) -> Kind:
    if name.endswith("_cores"):
        return "cores"
    return "money" if name.startswith("price") else _KINDS[sql_type]
