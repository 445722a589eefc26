"""What `recommend` and `explain` take, besides the recommender's own flags."""

from dataclasses import dataclass
from datetime import datetime

from hindsight.analysis.setting import setting


@dataclass(frozen=True)
class RecommendSettings:
    """Recommendations"""

    at: datetime | None = setting(
        None,
        "Recommend as of this instant, from what happened up to and including it.  "
        "[default: the end of the window]",
    )
    hold_samples: bool = setting(
        False,
        "Where imported rows are more than a minute apart, repeat each once a minute for its "
        "whole step, as a live VPA would have sampled it.",
    )
    ignore_checkpoints: bool = setting(
        False, "Do not start from imported VPA checkpoints; use stored samples alone."
    )
