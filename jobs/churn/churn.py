"""What really happened to the nodes: fill `node_events` and its companions."""

from collections.abc import Collection
from dataclasses import replace
from datetime import timedelta

from hindsight.analysis.replay.demand import derive_demand
from hindsight.analysis.replay.model import PodShape, Resources
from hindsight.analysis.units import format_duration, plural, to_micros
from hindsight.analysis.workload import Workload
from hindsight.jobs.churn.removals import Observation, observe
from hindsight.jobs.churn.settings import ChurnSettings
from hindsight.jobs.churn.tables import Tables
from hindsight.jobs.console import log
from hindsight.jobs.errors import NotEnoughData
from hindsight.jobs.replay.assumptions import Assumptions
from hindsight.jobs.replay.history import node_pools
from hindsight.jobs.replay.nodes import RealNodes, in_pools, read_nodes
from hindsight.jobs.replay.pods import read_stretches
from hindsight.jobs.replay.shapes import DAEMON_KINDS
from hindsight.jobs.team_settings import TeamSettings
from hindsight.jobs.teams import prepare_teams
from hindsight.jobs.warehouse.runs import Run
from hindsight.jobs.waste.node_facts import prepare_nodes
from hindsight.jobs.waste.price_settings import PriceSettings


class _Unsaid(Assumptions):
    """What a replay would have to assume does not bear on what was observed."""

    def warn(self, sentence: str) -> None:
        pass


def churn(
    run: Run,
    prices: PriceSettings,
    teams: TeamSettings,
    settings: ChurnSettings,
    startup_taints: Collection[str] = (),
) -> None:
    warehouse = run.warehouse
    prepare_nodes(run, prices, startup_taints)
    warehouse.execute("replay/blind_spots")
    nodes = read_nodes(run, startup_taints, _Unsaid())
    if not nodes.machines:
        raise NotEnoughData(
            "churn needs the history of nodes, and none is known in the window. Pull from a "
            "Prometheus that scrapes kube-state-metrics, or run `hindsight import nodes`."
        )
    seen = _observe(run, nodes, settings)
    _warn(seen, timedelta(**warehouse.row("replay/gaps", **vars(run.window))))
    warehouse.execute("replay/drop_working_tables")
    prepare_teams(warehouse, teams)
    owners = {Workload(*row[:3]): row[3] for row in warehouse.execute("replay/teams").fetchall()}
    tables = Tables(seen, to_micros(settings.undone_within))
    with warehouse.transaction():
        run.store_rows("node_events", tables.events())
        run.store_rows("churn_groups", list(tables.groups(nodes.hours_by_group)))
        run.store_rows("churn_episodes", list(tables.episodes()))
        run.store_rows("churn_cycles", list(tables.cycles(nodes.currency or prices.currency)))
        run.store_rows("churn_workloads", tables.workloads(owners))


def _observe(run: Run, nodes: RealNodes, settings: ChurnSettings) -> Observation:
    stretches, pools = read_stretches(run), node_pools(run)
    shapes = [
        PodShape(
            Workload(row["namespace"], row["kind"], row["name"]),
            Resources(row["millicores"], row["memory_bytes"], row["milligpus"]),
        )
        for row in run.warehouse.rows("replay/pod_specs")
    ]
    movable = (each for each in stretches if shapes[each.shape].workload.kind not in DAEMON_KINDS)
    window = range(to_micros(run.window.start), to_micros(run.window.end))
    demand = derive_demand(movable, shapes, nodes.history, window)
    pooled = replace(nodes, records=in_pools(nodes, pools, _Unsaid()))
    return observe(run, pooled, demand, shapes, pools, settings)


def _warn(seen: Observation, unwatched: timedelta) -> None:
    inside = seen.window[1:]
    unseen = sum(not each.start_seen and each.born in inside for each in seen.machines)
    unseen += sum(not each.end_seen and each.end in inside for each in seen.machines)
    if unwatched or unseen:
        during = f" for {format_duration(unwatched)}" if unwatched else " all the time"
        log.warning(
            f"Nodes were not watched{during} in the window, so churn may be undercounted: a node "
            "that came or went unseen is no launch or removal. Table coverage lists the gaps."
        )
    if not seen.removals:
        return
    if not seen.pods.known_at(seen.window.stop):
        log.warning(
            "No pod is known on any node, so pods moved and triggers are unknown. Check that "
            "kube-state-metrics exports pods, or run `hindsight import pods`."
        )
    unknown = sum(removal.finding.cause == "unknown" for removal in seen.removals)
    if 2 * unknown > len(seen.removals):
        log.warning(
            f"The cause of {unknown:,} of {plural(len(seen.removals), 'removal')} is unknown. "
            "Pull from a Prometheus that scrapes the autoscaler's own metrics, and give your "
            "NodePools with `hindsight import manifests`."
        )
