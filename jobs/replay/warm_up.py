"""Compile the demo's later kernels on another core, while a first run compiles the others."""

import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from hindsight.analysis.replay.cluster_autoscaler.groups import Era, Machine, NodeGroup
from hindsight.analysis.replay.cluster_autoscaler_settings import cluster_autoscaler_settings
from hindsight.analysis.replay.model import (
    Inputs,
    InstanceType,
    NodeRecord,
    Offer,
    PodShape,
    Replica,
    Resources,
)
from hindsight.analysis.units import GIB, HOUR_US
from hindsight.analysis.workload import Workload
from hindsight.jobs.replay.tasks import COMPILER
from hindsight.jobs.tasks.workers import cores


@contextmanager
def compiling_ahead() -> Iterator[None]:
    if cores() == 1:
        yield
        return
    spawn = multiprocessing.get_context("spawn")
    process = spawn.Process(target=_compile, name=COMPILER, daemon=True)
    process.start()
    try:
        yield
    finally:
        process.terminate()
        process.join()


def _compile() -> None:
    _walk_a_little()
    _replay_a_little()


def _walk_a_little() -> None:
    from hindsight.analysis.vpa.flags import RecommenderFlags
    from hindsight.analysis.vpa.recommender import EVENT, Recommender
    from hindsight.analysis.vpa.walker import KEEPER, Walker

    nothing, recommender = np.zeros(0, np.int64), Recommender(RecommenderFlags(), [], [])
    walker = Walker(recommender, nothing, {}, np.zeros(0, KEEPER), nothing, [0.9], 0)
    walker.advance(0, HOUR_US, np.zeros(0, EVENT), nothing)


def _replay_a_little() -> None:
    """Nodes merge, and a pod that comes later needs a new one."""
    from hindsight.analysis.replay.simulate import simulate

    size = Resources(4000, 16 * GIB, pods=110)
    shape = PodShape(Workload("default", "Deployment", "web"), Resources(1000, GIB))
    nodes = [NodeRecord(name, size, size, 0, group="pool") for name in "abcd"]
    replicas = [Replica(0, 0, node=node.name) for node in nodes]
    replicas.append(Replica(0, HOUR_US // 2, 3 * HOUR_US // 4))
    types = [InstanceType("small", size, size, (Offer(1.0),))]
    inputs = Inputs(0, HOUR_US, [shape], replicas, types, nodes)
    machine = Machine("small", size, size)
    group = NodeGroup("pool", (Era(0, machine, machine, {None: 1.0}),), frozenset("abcd"))
    simulate(inputs, cluster_autoscaler_settings([group]))
