"""`hindsight patch`."""

from dataclasses import dataclass
from pathlib import Path

from hindsight.analysis.setting import setting
from hindsight.jobs import flags
from hindsight.jobs.report_settings import RunChoice
from hindsight.jobs.settings import DatabaseSettings


@dataclass(frozen=True)
class PatchOutput:
    """Patches"""

    out: Path = setting(
        Path("patches"),
        "The folder to write. Your own files in it are left alone.",
        metavar="FOLDER",
    )


@flags.command("patch", without=["keep_runs"])
def command(choice: RunChoice, output: PatchOutput, database: DatabaseSettings) -> None:
    """Write the advice as Kustomize patches, VPA objects and autoscaler changes.

    \b
        hindsight patch --out patches
    """
    from hindsight.jobs.chosen_run import chosen_run
    from hindsight.jobs.patch import patch
    from hindsight.jobs.warehouse.database import open_warehouse

    with open_warehouse(database, "read") as warehouse:
        patch(warehouse, chosen_run(warehouse, choice.run), output.out)
