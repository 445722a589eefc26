"""The stretch of time that is replayed."""

from hindsight.analysis.units import format_instant
from hindsight.jobs.errors import NotEnoughData
from hindsight.jobs.settings import WindowSettings
from hindsight.jobs.warehouse.database import Warehouse
from hindsight.jobs.warehouse.windows import Window, analysis_window


def replay_window(warehouse: Warehouse, asked: WindowSettings) -> Window:
    """From when a pod or node is first known. What has not ended lasts until an --end that lies
    after the last stored row, since timers run on."""
    if asked.end is None:
        clipped = analysis_window(warehouse, asked)
        start, end = clipped.start, clipped.end
    else:
        stored = analysis_window(warehouse, WindowSettings())
        start = asked.start or (asked.end - asked.since if asked.since else stored.start)
        end = asked.end
    known = warehouse.row("replay/first_known", start=start, end=end)
    if not known["stretches"]:
        raise NotEnoughData(
            "a replay needs the history of pods, and none is stored. Pull from a Prometheus that "
            "scrapes kube-state-metrics, or run `hindsight import pods`."
        )
    if known["start_time"] is None:
        raise NotEnoughData(
            f"no pod or node is known in the window that ends {format_instant(end)}. "
            "Change --start, --end or --since."
        )
    return Window(known["start_time"], end)
