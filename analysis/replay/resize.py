"""What a kubelet makes of a request to resize a pod in place."""

from typing import Literal

from hindsight.analysis.replay.model import Resources

ResizeVerdict = Literal["accepted", "deferred", "deferred-for-ever", "infeasible", "refused"]


def resize_verdict(
    wanted: Resources,
    allocatable: Resources,
    others: Resources,
    daemons: Resources,
    kubernetes: tuple[int, int] = (1, 35),
) -> ResizeVerdict:
    """`others` is what the node's other pods request, with `daemons`, which never make room."""

    def fits_beside(taken: Resources) -> bool:
        return (
            wanted.millicores + taken.millicores <= allocatable.millicores
            and wanted.memory_bytes + taken.memory_bytes <= allocatable.memory_bytes
        )

    if not fits_beside(Resources(0, 0)):
        # From 1.36 the API server refuses it, and the kubelet never hears of it.
        return "refused" if kubernetes >= (1, 36) else "infeasible"
    if fits_beside(others):
        return "accepted"
    return "deferred" if fits_beside(daemons) else "deferred-for-ever"
