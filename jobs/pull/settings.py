"""The settings of `pull` itself."""

from dataclasses import dataclass
from datetime import timedelta

from hindsight.analysis.setting import setting


@dataclass(frozen=True)
class PullSettings:
    """History"""

    refetch: bool = setting(
        False, "Ask again for every hour of the window, as after back-filling some series."
    )
    keep: timedelta | None = setting(
        None,
        "Prune what is older than this, such as 90d, counted from the end of stored history. "
        "Hourly and daily totals stay.",
    )

    def __post_init__(self) -> None:
        if self.keep is not None and self.keep < timedelta(hours=1):
            raise ValueError("--keep must be at least 1h")
