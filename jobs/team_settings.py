"""The settings that say which team owns a workload."""

from dataclasses import dataclass
from pathlib import Path

from hindsight.analysis.setting import setting


@dataclass(frozen=True)
class TeamSettings:
    """Teams"""

    team_label: str = setting(
        "team", "The pod or namespace label that names a team.", metavar="KEY"
    )
    team_map: Path | None = setting(
        None,
        "For workloads without that label: YAML or JSON lines such as 'shop-*/web': storefront. "
        "The rest go by their namespace.",
        metavar="FILE",
    )

    def __post_init__(self) -> None:
        if not self.team_label.strip():
            raise ValueError("--team-label is empty; give a label's key, such as team")
