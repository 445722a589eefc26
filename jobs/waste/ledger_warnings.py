"""Say, once each, where the ledger rests on missing or contradictory data."""

from datetime import timedelta

from hindsight.analysis.units import format_duration, format_instant, from_micros, plural
from hindsight.jobs.console import log
from hindsight.jobs.phrases import listed
from hindsight.jobs.warehouse.runs import Run
from hindsight.jobs.waste.ledger import ROLES, bounds
from hindsight.reports.stages import NO_REQUEST

# By the column of ledger/doubts that lists them, whose name ends in what they are.
_LISTED = {
    "missing_nodes": (
        "Pods ran on {} that the nodes table lacks, so capacity and cost are NULL there. "
        "Pull kube_node_status_capacity and kube_node_status_allocatable, or import the nodes."
    ),
    "unsized_nodes": (
        "Capacity or allocatable is unknown for {}. Where one is known it stands for both, and "
        "nothing is reserved. Pull kube_node_status_capacity and kube_node_status_allocatable."
    ),
    "overcommitted_nodes": (
        "Requests exceed allocatable on {}, so unallocated is negative there. The scheduler does "
        "not allow that: check that finished pods have an end_time, or pull kube_pod_status_phase."
    ),
    "unsampled_nodes": (
        "There is no container usage for {}, so the requests there are unmeasured, not idle. "
        "Check that cAdvisor is scraped with container labels; Windows nodes have none."
    ),
    "outlived_nodes": (
        "Pods are recorded on {} before the node's start or after its end. That time is charged "
        "to no node. Check the start and end times of those pods and nodes."
    ),
    "set_aside_nodes": (
        "Virtual and Fargate nodes are left out of the ledger and all costs, with their pods: {}. "
        "The table set_aside_nodes lists them."
    ),
    "overstated_workloads": (
        "The containers of {} request more than their pods do, so their requests were scaled "
        "down to the pod's. Check the requests in pods against those in containers."
    ),
    "requestless_workloads": (
        NO_REQUEST + " for {}. The ledger counts it as not set, and that "
        "usage as burst. Import the requests with the usage, or pull kube-state-metrics' series."
    ),
    "pooled_workloads": (
        "For {}, only the pod's request is known, so the containers' summed usage is compared "
        "with it. Import containers to see idle and burst for each."
    ),
    "waiting_workloads": (
        "Pods of {} waited for a node for more than five minutes on average. Nobody is charged "
        "for that time; the table unmet_demand shows it."
    ),
}


def warn_of_doubts(run: Run) -> None:
    doubts = run.warehouse.row("ledger/doubts", **bounds(run.window), **ROLES)
    if not doubts["has_nodes"]:
        log.warning(
            "No nodes are known in this window, so capacity, unallocated and cost are NULL. "
            "Pull kube-state-metrics' series, take a snapshot, or import nodes and pods."
        )
    elif not doubts["placement_known"]:
        log.warning(
            "No pod is known to have run on any node, so the nodes' requests and usage are NULL, "
            "and all usage is in the rows with no node. Import pods with their node, or pull "
            "kube_pod_info."
        )
    elif doubts["nodeless_workloads"]:
        log.warning(
            f"Usage of {_some(doubts['nodeless_workloads'], 'workload')} belongs to no pod on a "
            "node. It is in the rows with no node, has no cost, and may be part of what seems "
            "unallocated. Import or pull the pods of that time."
        )
    if doubts["podless_hours"]:
        log.warning(
            f"For {plural(doubts['podless_hours'], 'hour')}, no node has any pod, so all their "
            "room counts as unallocated. If pods did run then, import or pull them."
        )
    if doubts["unknown_requests"]:
        log.warning(
            f"No {' or '.join(doubts['unknown_requests'])} requests are known, so requested, idle "
            "and burst are NULL. Import the requests with the usage, or pull kube-state-metrics' "
            "series."
        )
    if doubts["gap_hours"]:
        length = format_duration(timedelta(hours=doubts["gap_hours"]))
        log.warning(
            f"The pulled history has gaps of {length} in all, the first in the hour from "
            f"{format_instant(from_micros(doubts['first_gap_us']))}. Requests with no usage are "
            "unmeasured there, and nodes and pods may be missing; gap_hours marks those hours. "
            "See the table coverage, and pull again."
        )
    for column, message in _LISTED.items():
        if names := doubts[column]:
            log.warning(message.format(_some(names, column.rpartition("_")[2].removesuffix("s"))))


def _some(names: list[str], noun: str) -> str:
    """`5 nodes (a, b, c and 2 more)`."""
    shown = listed((name if name.isprintable() else repr(name) for name in names), most=3)
    return f"{plural(len(names), noun)} ({shown})"
