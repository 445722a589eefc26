"""The settings of the commands that read a finished run."""

from dataclasses import dataclass
from typing import Literal

from hindsight.analysis.setting import setting

ReportFormat = Literal["html", "markdown", "prometheus"]

PREVIOUS = "previous"  # What --compare takes with no value.


@dataclass(frozen=True)
class RunChoice:
    """Which results"""

    run: int | None = setting(
        None, "The run_id of a `run`, as `runs` lists it.  [default: the latest]", metavar="ID"
    )


@dataclass(frozen=True)
class ReportOutput:
    """Report"""

    format: ReportFormat = setting(
        "html",
        "html writes the folder. The others print a short summary or the headline figures, and "
        "write the folder only if --out is given too.",
    )
