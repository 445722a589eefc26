"""The room that each workload's pod could have on a node."""

from collections import defaultdict

from hindsight.analysis.workload import Workload
from hindsight.jobs.warehouse.database import Warehouse


def node_room(
    warehouse: Warehouse, start_us: int, end_us: int
) -> dict[Workload, list[tuple[int, int]]]:
    """Millicores and bytes after DaemonSets, on each kind of node in a workload's groups.

    Look up with `[]`: a workload that ran on no known node has every group. The list is empty if
    no node is known, or if it ran on virtual nodes only.
    """
    rows = []
    if warehouse.row("recommend/has_nodes")["has_nodes"]:
        window = {"start_us": start_us, "end_us": end_us}
        rows = warehouse.execute("recommend/node_room", **window).fetchall()
    anywhere: list[tuple[int, int]] = next((row[3] for row in rows if row[0] is None), [])
    return defaultdict(lambda: anywhere, {Workload(*row[:3]): row[3] for row in rows if row[0]})
