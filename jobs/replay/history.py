"""Turn the stored history into a replay's inputs."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from typing import Any

from hindsight.analysis.replay.delays import Measured, measure_delays
from hindsight.analysis.replay.demand import Demand, Stretch, derive_demand
from hindsight.analysis.replay.demand_daemons import Daemons, Fleet
from hindsight.analysis.replay.karpenter_settings import NodePool, read_node_pool
from hindsight.analysis.replay.model import DaemonSet, Delays, Inputs
from hindsight.analysis.tolerances import MOST_ASSUMED_SHARE
from hindsight.analysis.units import (
    HOUR_US,
    format_duration,
    format_instant,
    from_micros,
    plural,
    to_micros,
)
from hindsight.analysis.workload import Workload
from hindsight.jobs.churn.removals import fixed_events
from hindsight.jobs.errors import InputError, NotEnoughData
from hindsight.jobs.phrases import listed
from hindsight.jobs.replay.assumptions import Assumptions
from hindsight.jobs.replay.catalogue import read_catalogue
from hindsight.jobs.replay.nodes import Observed, in_pools, read_nodes
from hindsight.jobs.replay.pods import read_stretches
from hindsight.jobs.replay.shapes import (
    DAEMON_KINDS,
    Shapes,
    daemon_templates,
    namespace_labels,
    read_shapes,
)
from hindsight.jobs.warehouse.manifests import manifests
from hindsight.jobs.warehouse.runs import Run
from hindsight.jobs.waste.price_settings import PriceSettings

_TOO_BRIEF = timedelta(minutes=5)
_LONG_WITHOUT_PODS = timedelta(hours=1)


@dataclass(frozen=True)
class History:
    inputs: Inputs
    measured: Mapping[str, Measured]  # The fields of `inputs.delays` that history showed.
    observed: Observed | None
    unwatched: timedelta
    named_groups: frozenset[str]  # The node groups that were not inferred.
    prices_assumed: bool  # The default flat rate stands for a good part of the cost.
    currency: str
    assumptions: Assumptions

    @cached_property
    def arrivals(self) -> Counter[Workload]:
        """The pods that need a place within the window."""
        inputs = self.inputs
        new = (each for each in inputs.replicas if each.start >= inputs.start or not each.node)
        return Counter(inputs.shapes[replica.shape].workload for replica in new)


def read_history(run: Run, prices: PriceSettings, startup_taints: Collection[str]) -> History:
    """Call it after `prepare_nodes`."""
    warehouse, assumptions = run.warehouse, Assumptions()
    window = range(to_micros(run.window.start), to_micros(run.window.end))
    pools = node_pools(run)
    unwatched = find_gaps(run, assumptions)
    stretches = read_pods(run, assumptions)
    nodes = read_nodes(run, startup_taints, assumptions)
    nodes = replace(nodes, records=in_pools(nodes, pools, assumptions))
    types, records = read_catalogue(run, nodes, prices, {pool.name for pool in pools}, assumptions)
    shapes = read_shapes(run, records, assumptions)
    warehouse.execute("replay/drop_working_tables")

    is_daemon = [shape.workload.kind in DAEMON_KINDS for shape in shapes.shapes]
    movable = (stretch for stretch in stretches if not is_daemon[stretch.shape])
    demand = derive_demand(movable, shapes.shapes, nodes.history, window)
    daemons = [s for s in stretches if is_daemon[s.shape] and s.end > window.start]
    daemon_sets = _daemon_sets(
        run, daemons, shapes, Fleet(records, types, bool(pools)), assumptions
    )
    measured = measure_delays(demand.lives, nodes.history, nodes.boots)
    inputs = Inputs(
        window.start,
        window.stop,
        shapes.shapes,
        demand.replicas,
        types,
        records,
        daemon_sets,
        shapes.pdbs,
        Delays(**{name: delay.median for name, delay in measured.items()}),
        namespace_labels(warehouse),
        fixed_events(run, nodes, demand, shapes.shapes, pools, assumptions),
    )
    _note_demand(demand, inputs, assumptions)
    _note_window(stretches, inputs, assumptions)
    observed, assumed = _repriced(run, inputs, nodes.observed)
    named = frozenset(row["node_group"] for row in warehouse.rows("replay/named_groups"))
    currency = nodes.currency or prices.currency
    return History(inputs, measured, observed, unwatched, named, assumed, currency, assumptions)


def _repriced(run: Run, inputs: Inputs, observed: Observed | None) -> tuple[Observed | None, bool]:
    """A node of no known type may have found its price by its size, and the real nodes must cost
    what the replay pays for them. Also says whether too much is still assumed."""
    if observed is None or not observed.cost:
        return observed, False
    flat = {row["node"]: row for row in run.warehouse.rows("replay/assumed_prices")}
    on_offer = {each.name for each in inputs.instance_types if each.offers}
    cost, assumed = observed.cost, 0.0
    for node in inputs.nodes:
        if (row := flat.get(node.name)) and node.price_per_hour is not None:
            span = min(node.end or inputs.end, inputs.end) - max(node.start, inputs.start)
            if row["has_list"] and node.instance_type in on_offer:
                cost += (node.price_per_hour - row["price_per_hour"]) * span / HOUR_US
            else:
                assumed += node.price_per_hour * span / HOUR_US
    return replace(observed, cost=cost), assumed > MOST_ASSUMED_SHARE * cost


def node_pools(run: Run) -> list[NodePool]:
    try:
        return list(map(read_node_pool, manifests(run.warehouse, "NodePool")))
    except ValueError as error:
        raise InputError(f"{error}. Mend it, and import it again.") from None


def find_gaps(run: Run, assumptions: Assumptions) -> timedelta:
    """Makes the TEMP table `replay_blind_spots`, which pods and nodes are read with."""
    run.warehouse.execute("replay/blind_spots")
    unwatched = timedelta(**run.warehouse.row("replay/gaps", **vars(run.window)))
    if unwatched:
        assumptions.warn(
            f"Pods and nodes were not watched for {format_duration(unwatched)} of the replay. "
            "What was last seen is held meanwhile, so churn in that time is missed. Table "
            "coverage lists Prometheus' gaps."
        )
    return unwatched


def read_pods(run: Run, assumptions: Assumptions) -> list[Stretch]:
    """Also makes the TEMP table `replay_pods`."""
    stretches = read_stretches(run)
    _warn_of_pods(run.warehouse.row("replay/pod_doubts"), assumptions)
    return stretches


def _warn_of_pods(doubts: Mapping[str, Any], assumptions: Assumptions) -> None:
    if doubts["all_sizeless"]:
        raise NotEnoughData(
            "no pod's requests are known, and an autoscaler goes by nothing else. Check that "
            "kube_pod_container_resource_requests is scraped, or import `pods` with requests."
        )
    if not doubts["pods"]:
        assumptions.warn(
            "No pod is known in the window, so every node looks empty. Check that "
            "kube-state-metrics exports pods, or run `hindsight import pods`."
        )
    if doubts["unsized"]:
        assumptions.warn(
            f"A request of {plural(doubts['unsized'], 'pod')} is unknown "
            f"({listed(doubts['unsized_workloads'], 3)}). They take that of their workload's "
            "latest pod, or else nothing, which understates the cost. Check that "
            "kube_pod_container_resource_requests is scraped."
        )
    if doubts["set_aside_nodes"] or doubts["set_aside"]:
        assumptions.note(
            f"Virtual and Fargate nodes are set aside: {plural(doubts['set_aside_nodes'], 'node')} "
            f"with {plural(doubts['set_aside'], 'pod')}."
        )
    if doubts["on_unknown_nodes"]:
        assumptions.note(
            f"Table nodes lacks the nodes of {plural(doubts['on_unknown_nodes'], 'pod')}. They "
            "are demand like any other, but what they really cost is unknown."
        )


def _daemon_sets(
    run: Run, stretches: Sequence[Stretch], shapes: Shapes, fleet: Fleet, assumptions: Assumptions
) -> list[DaemonSet]:
    with_pods = {shapes.shapes[stretch.shape].workload for stretch in stretches}
    daemons = Daemons(shapes.shapes, fleet)
    daemons.add_history(stretches, shapes.spec_seen.__getitem__)
    # Where history shows other DaemonSets' pods, it would have shown this one's too.
    unshown = not any(workload.kind == "DaemonSet" for workload in with_pods)
    for template in daemon_templates(run.warehouse):
        if template.workload not in with_pods:
            daemons.add_template(template, on_old_nodes=unshown)
    if daemons.guessed:
        names = listed((each.title for each in daemons.guessed), 3)
        assumptions.note(
            f"DaemonSet {names} ran on some nodes only, and its selector is unknown. New nodes "
            "get it if they are like those."
        )
    return daemons.sets


def _note_window(stretches: Sequence[Stretch], inputs: Inputs, assumptions: Assumptions) -> None:
    start, end = from_micros(inputs.start), from_micros(inputs.end)
    if end - start < _TOO_BRIEF:
        assumptions.warn(
            f"The window lasts only {format_duration(end - start)}, so moves may not finish. "
            "Give a later --end: what has not ended lasts until it."
        )
    first = from_micros(min((stretch.start for stretch in stretches), default=inputs.start))
    if first < end and first - start > _LONG_WITHOUT_PODS:
        assumptions.warn(
            f"No pod is known in the window's first {format_duration(first - start)}, so its nodes "
            f"look empty. If pods ran then, start at {format_instant(first)} with --start."
        )


def _note_demand(demand: Demand, inputs: Inputs, assumptions: Assumptions) -> None:
    if not any(node.start <= inputs.start for node in inputs.nodes):
        assumptions.note("No node is known at the window's start, so the replay starts from none.")
    if demand.moves:
        assumptions.note(
            f"Pods were replaced by like ones {plural(demand.moves, 'time')}. Those count as the "
            "old autoscaler's moves, and not as changes in demand."
        )
    if demand.resizes:
        assumptions.note(
            f"Pods were resized in place {plural(demand.resizes, 'time')}. Each is replayed as a "
            "new pod of the new size."
        )
