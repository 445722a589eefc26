"""The settings of the node group audit."""

from dataclasses import dataclass

from hindsight.analysis.setting import setting


@dataclass(frozen=True)
class TaintSettings:
    """Node groups"""

    startup_taint: tuple[str, ...] = setting(
        (), "A taint that nodes only carry while they start, beside the usual ones.", metavar="KEY"
    )


@dataclass(frozen=True)
class AuditSettings(TaintSettings):
    """Node groups"""

    packing: bool = setting(
        True, "Work out how few nodes would do, and rank instance types.  [default: on]"
    )
    scale_down_utilization_threshold: float = setting(
        0.5, "A node is under-used while requests over allocatable are at most this."
    )

    def __post_init__(self) -> None:
        if not 0 <= self.scale_down_utilization_threshold <= 1:
            raise ValueError(
                "--scale-down-utilization-threshold is a share from 0 to 1: write 50% as 0.5"
            )
