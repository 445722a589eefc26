"""Drop old history, and keep its hourly totals."""

from datetime import timedelta

from hindsight.analysis.units import format_instant
from hindsight.jobs.console import log
from hindsight.jobs.pull.state.store import prune_state
from hindsight.jobs.warehouse.database import Warehouse
from hindsight.jobs.warehouse.stretches import settle
from hindsight.jobs.warehouse.usage import minute_of


def prune(warehouse: Warehouse, keep: timedelta) -> None:
    """Cut on a whole hour, so that no hour's total is ever made from a part of it."""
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
