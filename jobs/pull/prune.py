"""Drop old history, and keep its hourly totals."""

from datetime import timedelta

from hindsight.analysis.units import format_instant
from hindsight.jobs.console import log
from hindsight.jobs.pull.state.store import prune_state
from hindsight.jobs.warehouse.database import Warehouse
from hindsight.jobs.warehouse.stretches import settle
from hindsight.jobs.warehouse.usage import minute_of


def first_kept_minute(warehouse: Warehouse, keep: timedelta, end_minute: int) -> int:
    """Before it, all is in the hourly totals already, and would only be pruned again."""
    pruned_until = warehouse.row("pull/pruned_until")["end_time"]
    if pruned_until is None:
        return 0
    cut = end_minute - keep // timedelta(minutes=1)
    return min(minute_of(pruned_until), cut - cut % 60)


def prune(warehouse: Warehouse, keep: timedelta | None) -> None:
    """Cut on a whole hour, so that no hour's total is ever made from a part of it."""
    if keep is None or warehouse.synthetic:
        return
    span = warehouse.row("warehouse/history_span")
    if span["end_time"] is None:
        return
    before = (span["end_time"] - keep).replace(minute=0, second=0, microsecond=0)
    if before <= span["start_time"]:
        return
    with warehouse.transaction():
        warehouse.execute("pull/prune", before=before, before_minute=minute_of(before))
        prune_state(warehouse, before)
        settle(warehouse)
    warehouse.connection.execute("CHECKPOINT")  # Frees the blocks for the next pull.
    log.info("Pruned history before %s; its totals stay in usage_hours.", format_instant(before))
