"""Small clusters for the replay's engine. Times are seconds from `START`, and sizes are cores."""

from dataclasses import replace
from datetime import UTC, datetime

from hindsight.analysis.replay.karpenter.autoscaler import Karpenter
from hindsight.analysis.replay.karpenter.reference import ReferenceSolver
from hindsight.analysis.replay.karpenter_settings import karpenter_settings
from hindsight.analysis.replay.model import (
    DaemonSet,
    Delays,
    Inputs,
    InstanceType,
    NodeRecord,
    Offer,
    PodShape,
    Replica,
    Resources,
)
from hindsight.analysis.replay.simulate import simulate
from hindsight.analysis.replay.world import World
from hindsight.analysis.units import GIB, SECOND_US, to_micros
from hindsight.analysis.workload import Workload

START = to_micros(datetime(2026, 1, 6, 12, tzinfo=UTC))  # A Tuesday.
HOUR = 3600
HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
TYPE, CAPACITY = "node.kubernetes.io/instance-type", "karpenter.sh/capacity-type"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
CORES = {"S": 2, "M": 4, "L": 8, "XL": 16}


def at(seconds):
    return None if seconds is None else START + round(seconds * SECOND_US)


def seconds(time):
    return (time - START) / SECOND_US


def machine(name, cores, *offers, gpus=0, pods=110):
    size = Resources(cores * 1000, cores * 4 * GIB, gpus * 1000, pods)
    return InstanceType(name, size, size, offers or (Offer(cores / 16, None, "on-demand"),))


def one_of(key, *values):
    return {"key": key, "operator": "In", "values": list(values)}


def pool(name="default", *requirements, taints=(), labels=None, disruption=None, **spec):
    node = {"requirements": list(requirements), "taints": list(taints)}
    template = {"metadata": {"labels": labels}, "spec": node}
    return {
        "metadata": {"name": name},
        "spec": {"template": template, "disruption": disruption, **spec},
    }


def term(app, key=HOST):
    return {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key}


def with_reference_solver(inputs, settings, seed=0, why=None):
    world = World(inputs, seed, why)
    return world.run(Karpenter(world, settings, ReferenceSolver))


class Case:
    """Types S, M, L and XL at 1/16 an hour a core; a node starts in 60 s and stops in 30 s."""

    def __init__(self, *types):
        self.types = list(types) or [machine(name, cores) for name, cores in CORES.items()]
        self.shapes, self.replicas, self.nodes, self.daemon_sets, self.pdbs = [], [], [], [], []
        self.delays = Delays(60 * SECOND_US, 30 * SECOND_US, 10 * SECOND_US)

    def shape(self, cores, *, name=None, kind="Deployment", memory=1 << 20, gpus=0, **more):
        workload = Workload("shop", kind, name or f"app-{len(self.shapes)}")
        requests = Resources(round(cores * 1000), memory, gpus * 1000)
        self.shapes.append(
            PodShape(workload, requests, **{"labels": {"app": workload.name}} | more)
        )
        return len(self.shapes) - 1

    def pod(self, cores, node=None, *, start=None, end=None, count=1, runs_for=None, **more):
        shape = self.shape(cores, **more)
        for _ in range(count):
            self.replica(
                shape, node, (-HOUR if node else 0) if start is None else start, end, runs_for
            )

    def replica(self, shape, node, start, end=None, runs_for=None):
        name, runs_for = f"pod-{len(self.replicas)}", runs_for and runs_for * SECOND_US
        self.replicas.append(Replica(shape, at(start), at(end), node, name, runs_for))

    def daemon(self, cores, start=None, end=None, **more):
        shape = self.shape(cores, kind="DaemonSet", **more)
        self.daemon_sets.append(DaemonSet(shape, at(start), at(end)))

    def node(self, name, kind, *pods, start=-HOUR, **more):
        size = next(each.capacity for each in self.types if each.name == kind)
        known = {"group": "default", "instance_type": kind, "zone": "a"}
        self.nodes.append(replace(NodeRecord(name, size, size, at(start), **known), **more))
        for cores in pods:
            self.pod(cores, name)

    def inputs(self, length):
        parts = self.shapes, self.replicas, self.types, self.nodes, self.daemon_sets, self.pdbs
        return Inputs(START, at(length), *parts, self.delays)

    def run(self, *pools, length=600, why=None, **overrides):
        """With a budget of 100% unless told otherwise. Both solvers must agree."""
        overrides = {
            name: v for name, v in ({"budget": "100%"} | overrides).items() if v is not None
        }
        settings = karpenter_settings(pools, overrides)
        outcome = simulate(self.inputs(length), settings, why=why)
        assert outcome == with_reference_solver(self.inputs(length), settings, why=why)
        return outcome

    def first(self, *pools, **options):
        """The first move's rule, the nodes that it removed and the types that it launched."""
        outcome = self.run(*pools, **options)
        return summary(outcome)[0] if outcome.moves else None


def summary(outcome):
    types = {node.name: node.instance_type for node in outcome.nodes}
    return [
        (move.rule, sorted(move.removed), [types[name] for name in move.launched])
        for move in outcome.moves
    ]


def launches(outcome):
    return [node for node in outcome.nodes if node.launched]
