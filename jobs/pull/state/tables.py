"""Derive the tables of cluster state from the stored runs and `coverage`, and from nothing else."""

from hindsight.jobs.pull.state.runs import LONGEST_STEP_MS
from hindsight.jobs.pull.state.warnings import Inventory, warn_of_namesakes, warn_of_state
from hindsight.jobs.warehouse.database import Warehouse

_TABLES_BY_KIND = {
    "hpa": "hpas",
    "pdb": "pdbs",
    "quota": "quotas",
    "limit_range": "limit_ranges",
    "vpa": "live_recommendations",
    "price": "exported_prices",
    "gauge": "autoscaler_gauges",
}


def derive_state(warehouse: Warehouse, *, warn: bool = True) -> None:
    """Rebuild all that comes from state series. Call `settle` afterwards."""
    with warehouse.transaction():
        warehouse.execute("state/clear")
        stored = Inventory(warehouse.rows("state/inventory"))
        if not stored.kinds:
            return
        exports_taints = stored.has("node", "taint", "cordoned")
        for step in _steps(stored):
            warehouse.execute(
                f"state/{step}", longest_step_ms=LONGEST_STEP_MS, exports_taints=exports_taints
            )
        if warn:
            guesses = warehouse.rows("state/guessed_owners") if "pod" in stored.kinds else []
            warn_of_namesakes(warehouse.row("state/namesakes", longest_step_ms=LONGEST_STEP_MS))
            warn_of_state(stored, guesses)
        warehouse.execute("state/finish")


def _steps(stored: Inventory) -> list[str]:
    """Planning a statement costs more than running it, so those with no input are left out."""
    steps = ["macros", "watches", "facts", "lives", "slices"]
    if "pod" in stored.kinds:
        steps += ["containers", "owners", "pods", "restarts"]
    if stored.has("pod", "oom", "last_oom"):
        steps.append("ooms")
    if "node" in stored.kinds:
        steps.append("nodes")
    if "namespace" in stored.kinds:
        steps.append("namespaces")
    if "counter" in stored.kinds:
        steps.append("autoscaler_counters")
    if tables := [table for kind, table in _TABLES_BY_KIND.items() if kind in stored.kinds]:
        steps += ["objects", *tables]
    return steps
