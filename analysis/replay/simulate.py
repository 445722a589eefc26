"""Replay demand through a scheduler and an autoscaler."""

from hindsight.analysis.replay.karpenter.autoscaler import Karpenter
from hindsight.analysis.replay.karpenter.fast import FastSolver
from hindsight.analysis.replay.karpenter_settings import KarpenterSettings
from hindsight.analysis.replay.model import Inputs, Outcome
from hindsight.analysis.replay.world import NoAutoscaler, World


def simulate(
    inputs: Inputs, autoscaler: KarpenterSettings | None, seed: int = 0, why: str | None = None
) -> Outcome:
    """The same arguments give the same outcome. With no autoscaler, nodes follow their records."""
    world = World(inputs, seed, why)
    if autoscaler is None:
        return world.run(NoAutoscaler())
    return world.run(Karpenter(world, autoscaler, FastSolver))
