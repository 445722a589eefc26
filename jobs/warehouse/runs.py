"""A run: one command's window, settings, warnings and result tables."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version

from hindsight.jobs.console import log
from hindsight.jobs.tasks.workers import Workers
from hindsight.jobs.warehouse.database import Warehouse
from hindsight.jobs.warehouse.drafts import Drafts
from hindsight.jobs.warehouse.windows import Window


@dataclass(frozen=True)
class Run:
    warehouse: Warehouse
    run_id: int
    window: Window
    workers: Workers
    drafts: Drafts

    def store_rows(self, table: str, rows: Sequence[Mapping[str, object]]) -> None:
        """`store`, for dictionaries. A column that one of them lacks is NULL."""
        import pyarrow as pa

        empty = self.warehouse.connection.table(f"main.{table}").limit(0).to_arrow_table()
        self.store(table, pa.Table.from_pylist(rows, empty.drop_columns("cluster").schema))

    def store(self, table: str, rows: object) -> None:
        """Make an Arrow table or a relation the latest content of a result table.

        Columns are matched by name, and `cluster` is added. `history.TABLE` gets a copy.
        """
        self.drafts.replace(table, rows)


class Notes(logging.Handler):
    """Collects warnings, so that what the terminal was told also reaches the report."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())

    def __enter__(self) -> "Notes":
        log.addHandler(self)
        return self

    def __exit__(self, *_: object) -> None:
        log.removeHandler(self)


@contextmanager
def recorded_run(
    warehouse: Warehouse,
    command: str,
    window: Window,
    settings: Mapping[str, object],
    earlier_warnings: Sequence[str] = (),
    coverage: float | None = None,
    workers: Workers | None = None,
) -> Iterator[Run]:
    """Add a row to `runs`, with the warnings given meanwhile. A run that fails leaves no row."""
    run_id = warehouse.row("warehouse/next_run_id")["run_id"]
    drafts = Drafts(warehouse, run_id)
    drafts.forget_unfinished()
    with Notes() as notes:
        yield Run(warehouse, run_id, window, workers or Workers(), drafts)
    with warehouse.transaction():
        drafts.land()
        warehouse.execute(
            "warehouse/add_run",
            run_id=run_id,
            cluster=warehouse.cluster,
            command=command,
            settings=json.dumps(settings),
            window_start=window.start,
            window_end=window.end,
            coverage=coverage,
            version=version("kube-hindsight"),
            warnings=list(dict.fromkeys([*earlier_warnings, *notes.messages])),
        )
