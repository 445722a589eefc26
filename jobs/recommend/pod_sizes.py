"""The sizes that each workload's pods had, with their containers."""

from collections import defaultdict
from typing import NamedTuple

from hindsight.analysis.vpa.pod_parts import Member
from hindsight.analysis.workload import Workload
from hindsight.jobs.warehouse.database import Warehouse


class PodSize(NamedTuple):
    requests: tuple[int | None, int | None]  # Of the whole pod, in millicores and bytes.
    members: list[Member]


def read_pod_sizes(
    warehouse: Warehouse, start_us: int, end_us: int, *, newest_only: bool
) -> dict[Workload, list[PodSize]]:
    """Oldest first."""
    rows = warehouse.execute(
        "recommend/pod_sizes", start_us=start_us, end_us=end_us, newest_only=newest_only
    )
    sizes = defaultdict(list)
    for row in rows.fetchall():
        sizes[Workload(*row[:3])].append(PodSize(row[3:5], list(map(Member._make, row[5]))))
    return dict(sizes)
