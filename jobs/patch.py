"""Write a run's advice into a folder, as changes to ship."""

from pathlib import Path

from hindsight.analysis.units import plural
from hindsight.jobs.console import log
from hindsight.jobs.errors import InputError
from hindsight.jobs.phrases import listed
from hindsight.jobs.warehouse.database import Warehouse
from hindsight.reports.patches.files import INDEX, Patches, make_patches
from hindsight.reports.patches.folder import InTheWay, synchronise


def patch(warehouse: Warehouse, run_id: int, out: Path) -> None:
    patches = make_patches(warehouse.rows, run_id)
    try:
        edited = synchronise(out, patches.files)
    except InTheWay as file:
        raise InputError(
            f"{file} is in the way: `patch` did not write it, or it was edited since. Move it, or "
            "give another --out. Nothing was changed."
        ) from None
    except OSError as error:
        raise InputError(
            f"cannot write patches into {out}: {error.strerror or error}. "
            "Give --out a folder that you may write to; it is made if it is missing."
        ) from None
    if edited:
        log.warning(
            f"These files are out of date, but were edited, so they are left: "
            f"{listed(map(str, edited))}. Remove them when you no longer need them."
        )
    _warn(patches, run_id)
    workloads = sum(bool(change.patch) for change in patches.changes)
    hpas = sum(bool(change.hpa_patches) for change in patches.changes)
    parts = [f"patches for {plural(workloads, 'workload')}"]
    parts += [plural(hpas, "HPA target")] if hpas else []
    parts += [plural(patches.vpas, "VPA object")] if patches.vpas else []
    parts += ["a change to the node autoscaler"] if patches.changes_autoscaler else []
    print(f"Run {run_id}: wrote {listed(parts)}.\nStart at {out / INDEX}")


def _warn(patches: Patches, run_id: int) -> None:
    if not any(
        row["status"] != "not enough data" for c in patches.changes for row in c.workload.rows
    ):
        log.warning(
            f"Run {run_id} has no advice for any container, so no workload is patched. Its "
            "warnings in table `runs` say why."
        )
    if by_hand := [change.workload.title for change in patches.changes if change.left_out]:
        log.warning(
            f"Some advice cannot be patched, for {listed(by_hand)}. Each team's README.md gives "
            "the figures and the reason."
        )
    if unordered := [c.workload.title for c in patches.changes if "initContainers" in c.reorders]:
        log.warning(
            f"The order of the init containers of {listed(unordered)} is not known, and Kustomize "
            "moves a patched sidecar before the others. To keep the order, store the manifests "
            "with `hindsight snapshot` or `hindsight import manifests`."
        )
