"""The stored series of each replayed workload."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from hindsight.analysis.workload import Workload
from hindsight.jobs.warehouse.database import Warehouse

Name = tuple[str, str, str]  # A workload's namespace, kind and name.


class Series(NamedTuple):
    series_id: int
    container: str
    step_us: int
    samples: int  # In the window, were there no gaps.


@dataclass(frozen=True)
class Sampled:
    series: dict[Workload, list[Series]]
    replayed_as: dict[Name, Workload]  # By the name that its samples have.


def read_series(
    warehouse: Warehouse, start_us: int, end_us: int, replayed: Collection[Workload]
) -> Sampled:
    """`usage` may name a workload otherwise than `pods` does. Its pods' names then tell."""
    series: dict[Workload, list[Series]] = defaultdict(list)
    owners: dict[Workload, set[Workload]] = defaultdict(set)
    for row in warehouse.rows("replay_vpa/series", start_us=start_us, end_us=end_us):
        workload = Workload(row["namespace"], row["workload_kind"], row["workload"])
        series[workload].append(Series(*(row[name] for name in Series._fields)))
        if row["pod_workload"] is not None:
            owners[workload].add(Workload(row["namespace"], row["pod_kind"], row["pod_workload"]))
    claims = defaultdict(list)
    for workload, own in owners.items():
        if workload not in replayed and len(own) == 1 and min(own) not in series:
            claims[min(own)].append(workload)
    names: dict[Name, Workload] = {workload: workload for workload in series}
    names |= {rivals[0]: owner for owner, rivals in claims.items() if len(rivals) == 1}
    names = {name: workload for name, workload in names.items() if workload in replayed}
    return Sampled({workload: series[Workload(*name)] for name, workload in names.items()}, names)
