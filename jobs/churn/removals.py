"""The window's removals and their causes, for `churn` and for a replay."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hindsight.analysis.churn.counters import CLUSTER_AUTOSCALER, KARPENTER
from hindsight.analysis.churn.fixed import FixedEvent
from hindsight.analysis.churn.model import Machine, Removal, Tick
from hindsight.analysis.churn.observed import fixed_removals, observe_removals
from hindsight.analysis.churn.pods import PodHistory
from hindsight.analysis.replay.demand import Demand
from hindsight.analysis.replay.karpenter_settings import NodePool
from hindsight.analysis.replay.model import PodShape
from hindsight.analysis.units import plural, to_micros
from hindsight.jobs.churn.settings import ChurnSettings
from hindsight.jobs.phrases import listed
from hindsight.jobs.replay.assumptions import Assumptions
from hindsight.jobs.replay.nodes import RealNodes
from hindsight.jobs.warehouse.runs import Run

_BLAME = {"drift": "drift", "spot-interruption": "spot interruptions", "recorded-expiry": "expiry"}


@dataclass(frozen=True)
class Observation:
    window: range
    machines: Sequence[Machine]
    pods: PodHistory
    removals: Sequence[Removal]


def observe(
    run: Run,
    nodes: RealNodes,
    demand: Demand,
    shapes: Sequence[PodShape],
    pools: Sequence[NodePool],
    settings: ChurnSettings,
) -> Observation:
    """`nodes.records` must name their NodePools, as `in_pools` gives them."""
    window = range(to_micros(run.window.start), to_micros(run.window.end))
    lifetimes = {pool.name: pool.expire_after for pool in pools}
    pool_of = {(record.name, record.start): record.group or "" for record in nodes.records}
    machines = [
        replace(each, expire_after=lifetimes.get(pool_of.get((each.name, each.born), "")))
        for each in nodes.machines
    ]
    pods = PodHistory(demand.lives, shapes, nodes.history, machines)
    metrics = [KARPENTER, CLUSTER_AUTOSCALER]
    counted = run.warehouse.execute("churn/ticks", metrics=metrics, **vars(run.window))
    ticks = list(map(Tick._make, counted.fetchall()))
    removals = observe_removals(machines, pods, ticks, window, to_micros(settings.undone_within))
    return Observation(window, machines, pods, removals)


def fixed_events(
    run: Run,
    nodes: RealNodes,
    demand: Demand,
    shapes: Sequence[PodShape],
    pools: Sequence[NodePool],
    assumptions: Assumptions,
) -> list[FixedEvent]:
    """The removals that no threshold controls."""
    if not (nodes.observed and nodes.observed.nodes_removed):
        return []
    seen = observe(run, nodes, demand, shapes, pools, ChurnSettings())
    events = fixed_removals(seen.removals, seen.machines)
    if counts := Counter(event.rule for event in events):
        causes = listed(f"{count:,} to {_BLAME[rule]}" for rule, count in counts.most_common())
        assumptions.note(
            f"History lost {plural(len(events), 'node')} that no threshold controls: {causes}. "
            "They are replayed as fixed events, unless expireAfter already covers them."
        )
    if unknown := sum(removal.finding.cause == "unknown" for removal in seen.removals):
        assumptions.note(
            f"The cause of {unknown:,} of {plural(len(seen.removals), 'real removal')} is unknown, "
            "so they are left to the autoscaler. `hindsight churn` gives the evidence."
        )
    return events
