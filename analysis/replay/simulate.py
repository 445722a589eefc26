"""Replay demand through a scheduler and an autoscaler."""

from hindsight.analysis.replay.karpenter_settings import KarpenterSettings
from hindsight.analysis.replay.model import Inputs, Outcome


def simulate(
    inputs: Inputs, autoscaler: KarpenterSettings | None, seed: int = 0, why: str | None = None
) -> Outcome:
    """The same arguments give the same outcome. With no autoscaler, nodes follow their records."""
    raise NotImplementedError
